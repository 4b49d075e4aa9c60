//! What must hold after a step.

use ontograph_warehouse::Statement;
use serde::Deserialize;

use super::model::{TENANTS, USERS};
use super::play::{Game, OWN_TABLES};

pub struct UserData {
    /// The rows of every table that only the user writes.
    rows: Vec<String>,
    /// The ids that are live in the repaired table.
    placed: Vec<i64>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Row {
    view: String,
    id: i64,
    path: String,
}

pub async fn observe_user_data(game: &Game<'_>) -> UserData {
    let lake = &game.world.sandbox.lake;
    let own = OWN_TABLES.map(String::from).into_iter();
    let replicated =
        ["paths", "users", "issues FINAL", "totals FINAL"].map(|it| format!("{lake}.{it}"));
    let rows = own
        .chain(replicated)
        .map(|it| format!("SELECT '{it}' AS name, toString(tuple(*)) AS row FROM {it}"));
    let placed = format!("SELECT DISTINCT id FROM {lake}.placed FINAL");
    UserData {
        rows: game.world.rows(&rows.collect::<Vec<_>>().join(" UNION ALL ")).await,
        placed: ids(game, &placed).await,
    }
}

pub async fn check_user_data(game: &Game<'_>, before: &UserData) {
    let after = observe_user_data(game).await;
    assert_eq!(after.rows, before.rows);
    assert!(game.model.issues.iter().all(|id| after.placed.contains(id)), "a lake row is lost");
    assert!(after.placed.iter().all(|id| before.placed.contains(id)), "a lake row is revived");
}

/// A deleted row's copy may stay where its namespace has moved back to, since that is not outdated.
pub async fn check_repaired_lake(game: &Game<'_>) {
    let placed = format!("SELECT id, traversal_path FROM {}.placed FINAL", game.world.sandbox.lake);
    for copy in game.world.rows(&placed).await {
        let (id, path) = copy.split_once(' ').unwrap();
        assert_eq!(path, game.model.path_of(id.parse().unwrap()), "of {id}");
    }
}

/// Where the issues or their rollup are not `current`, they are those that the graph has. Each
/// must be at its owner's path all the same.
pub async fn check_tenants(game: &Game<'_>, are_issues_current: bool, is_rollup_current: bool) {
    let (model, spec) = (&game.model, game.model.specs[&game.shown]);
    let rule = spec.rule.under(model.held);
    let of_issues = async |query: &str, is_current| match is_current {
        true => model.issues.clone(),
        false => ids(game, query).await,
    };
    let issues = of_issues("SELECT DISTINCT id FROM gl_issue", are_issues_current).await;
    let linked = "SELECT DISTINCT source_id FROM gl_edge WHERE source_kind = 'Issue'";
    let edges = [of_issues(linked, are_issues_current).await, model.notes.clone()].concat();
    let counted = of_issues("SELECT DISTINCT id FROM gl_daily", is_rollup_current).await;
    let views = [
        ("gl_issue", "id", &issues),
        (spec.notes, "id", &model.notes),
        ("gl_edge", "source_id", &edges),
        ("gl_edge_by", "source_id", &edges),
        ("gl_daily", "id", &counted),
        ("gl_daily_states", "id", &counted),
    ];
    let selects = views.map(|(view, id, _)| {
        format!("SELECT '{view}' AS view, {id} AS id, toString(traversal_path) AS path FROM {view}")
    });
    let query =
        format!("{} UNION ALL SELECT 'gl_user', id, '' FROM gl_user", selects.join(" UNION ALL "));

    for tenant in TENANTS {
        let rows = views
            .iter()
            .flat_map(|(view, _, ids)| ids.iter().map(move |id| (*view, *id, model.path_of(*id))));
        let rows = rows.filter(|(.., path)| path.starts_with(&format!("{tenant}/")));
        let users = USERS.iter().filter(|(_, organization)| rule.shows(tenant, *organization));
        let rows = rows.chain(users.map(|(id, _)| ("gl_user", *id, String::new())));
        let mut expected: Vec<_> =
            rows.map(|(view, id, path)| Row { view: view.into(), id, path }).collect();

        let reader = game.site.reader(tenant as u64).await;
        let statement = Statement::new(&query).database(&game.world.sandbox.graph);
        let mut seen: Vec<Row> = reader.fetch(statement).await.unwrap();
        expected.sort();
        seen.sort();
        assert_eq!(seen, expected, "as tenant {tenant} under {rule:?}");
        let emails = game.site.ids(&reader, "SELECT id FROM gl_user WHERE email != ''").await;
        assert_eq!(emails.is_none(), rule.hides_email, "under {rule:?}");
    }
}

async fn ids(game: &Game<'_>, query: &str) -> Vec<i64> {
    game.world.rows(query).await.iter().map(|id| id.parse().unwrap()).collect()
}
