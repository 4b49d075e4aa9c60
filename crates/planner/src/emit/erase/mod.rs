//! Takes the rows under some [marks](crate::schema::exclusion) out of a build's tables. It needs only the
//! build's ontology, so it works on a version whose sources are gone.
//!
//! ```text
//! tombstones for those rows -> merge -> delete the tombstones
//! ```
//!
//! A mutation cannot read other tables on every kind of server, and deleting a row alone would bring its
//! older versions to light. That is why it goes by tombstones.

pub mod files;
pub mod history;
mod holding;
pub mod list;

use ontograph_ontology::{NodeType, Ontology, TableName};
use sql::{Join, Select, TableRef};

pub use holding::Holding;
pub use list::Mark;

use super::batch::apply::key_in_join_cache;
use super::foreign::Foreign;
use super::paths::{normalized, owner_in};
use crate::bind::rollup::PlannedRollup;
use crate::lake::DataType;
use crate::names::layout::{Layout, Own};
use crate::schema::edge_kinds::yielded_edges;
use crate::schema::exclusion::{Exclusion, is_of_tenants, ledger_path, stored_marks};
use crate::schema::history::History;
use crate::schema::tenant::{self, TenantEdges};
use crate::schema::{Address, EDGE_KEY, PATH, Schema, Table, claims_table, detours, directory};

pub struct Eraser<'a> {
    ontology: &'a Ontology,
    layout: &'a Layout,
    exclusion: Exclusion,
    pub history: History,
    /// Whether the graph has that history's tables.
    has_history: bool,
}

impl<'a> Eraser<'a> {
    /// For one `mark`, or else for all that the graph lists. `exists` says whether the graph has a table.
    pub fn new(
        ontology: &'a Ontology,
        layout: &'a Layout,
        mark: Option<&Mark>,
        exists: impl Fn(&str) -> bool,
    ) -> Self {
        let marks = mark.map_or(stored_marks(&layout.database), |it| {
            Select::constant().item(sql::text(it.to_string()))
        });
        let history = History::of(ontology, &layout.database);
        let has_history = exists(&history.paths) && exists(&history.lookups);
        Self {
            ontology,
            layout,
            exclusion: Exclusion::of(ontology, Some(marks)),
            history,
            has_history,
        }
    }

    /// The tables that follow from the ontology. `name_of` gives the name that a view's table has now.
    pub fn common_tables(&self, name_of: impl Fn(&TableName) -> String) -> Vec<Holding> {
        let (ontology, layout, foreign) = (self.ontology, self.layout, Foreign::all(self.ontology));
        let (mut holdings, mut all_claims) = (Vec::new(), Vec::new());
        for (view, table) in Schema::new(ontology, layout).tables {
            let table = Table { name: name_of(&view), ..table };
            let rollup = ontology.rollups.iter().find(|it| it.table == view);
            let node = ontology
                .nodes
                .iter()
                .find(|it| it.table == view || rollup.is_some_and(|of| of.node == it.name.value));
            let tenant = node.and_then(NodeType::tenant_property);
            let theirs = Foreign::any_in(&foreign, &view);
            let mut holding = Holding { theirs, ..self.holding(&table, tenant) };
            if let Some(edges) = ontology.edge_tables.iter().find(|it| it.name == view) {
                let mut claims = self.holding(&claims_table(ontology, edges, layout), None);
                self.place_by_tenants(&view, &mut holding, &mut claims);
                all_claims.push(claims);
            }
            holdings.push(holding);
        }
        holdings.append(&mut all_claims);
        let invalid = PlannedRollup::all(ontology, layout).into_iter().map(|it| it.invalid);
        holdings.extend(invalid.map(|it| self.holding(&it, None)));
        let detours = detours::table(layout);
        let listed = self.by_path(&detours.name, detours.address(), "_og_from");
        // One that withholds a root's former path can be there for the sake of a tenant's edges.
        let is_tenants = format!(
            "_og_to = '' AND {} AND NOT {}",
            tenant::can_be_path("_og_from"),
            listed.former
        );
        let condition = format!("{} AND NOT ({is_tenants})", listed.condition);
        holdings.push(Holding { condition, ..listed });
        holdings
    }

    /// A consumer's ledger.
    pub fn ledger(&self, consumer: &str) -> Holding {
        let name = self.layout.own(Own::Ledger, consumer);
        let ledger = self.by_path(&name, self.address(Own::Ledger, consumer), &ledger_path());
        Holding { former: self.among(&ledger.address.table, "_og_stored", false), ..ledger }
    }

    /// A join's cache, whose keys have this type. Only the ledger says whose a row is, so this goes first.
    pub fn join_cache(&self, consumer: &str, key_type: &str, has_siblings: bool) -> Holding {
        let key = if has_siblings { key_in_join_cache(key_type) } else { "_og_key".into() };
        let rows = self.erased_rows(consumer).items(["_og_on", &key]);
        let (name, address) =
            (self.layout.own(Own::JoinCache, consumer), self.address(Own::JoinCache, consumer));
        let condition = sql::global_in("(_og_on, _og_key)", rows);
        Holding { name, address, condition, former: "false".into(), theirs: None }
    }

    /// The name of each directory, with its table. `consumers` are those that have a ledger, and these go
    /// before the ledgers, as join caches do.
    pub fn directories(&self, consumers: &[&str]) -> Vec<(String, Holding)> {
        let holding = |name: String| {
            let fills = |it: &&&str| directory::is_filled_by(&name, it);
            let rows = consumers
                .iter()
                .filter(fills)
                .map(|it| self.erased_rows(it).items(["_og_on", "_og_id"]));
            let condition = sql::try_union(rows)
                .map_or("false".into(), |it| sql::global_in("(_og_on, _og_id)", it));
            let (table, address) =
                (self.layout.own(Own::Directory, &name), self.address(Own::Directory, &name));
            (
                name,
                Holding { name: table, address, condition, former: "false".into(), theirs: None },
            )
        };
        directory::names(self.ontology).into_iter().map(holding).collect()
    }

    fn erased_rows(&self, consumer: &str) -> Select {
        let ledger = self.ledger(consumer);
        let rows = Select::from_final(ledger.address.table).filter("_og_applied AND NOT _deleted");
        rows.filter(ledger.condition)
    }

    fn address(&self, kind: Own, name: &str) -> Address {
        let [table, shard] = [self.layout.own(kind, name), self.layout.shard(kind, name)];
        Address { table: self.layout.qualify(table), shard: Some(self.layout.qualify(shard)) }
    }

    fn holding(&self, table: &Table, tenant: Option<&str>) -> Holding {
        let placed = self.by_path(&table.name, table.address(), PATH);
        let condition =
            match tenant.and_then(|name| table.column(name)).zip(self.exclusion.marks.clone()) {
                Some((column, marks)) => {
                    let data_type = DataType::parse(&column.data_type);
                    is_of_tenants(&tenant::path(&sql::name(&column.name), &data_type), marks)
                }
                None if table.column(PATH).is_some() => return placed,
                // No row is anyone's, but older versions can hold what a join or a rollup took from erased rows.
                None => "false".into(),
            };
        Holding { condition, former: "false".into(), ..placed }
    }

    /// Has the `edges` and their `claims` go by the tenant, where a tenant column gave them their path.
    fn place_by_tenants(&self, view: &TableName, edges: &mut Holding, claims: &mut Holding) {
        let Some(marks) = self.exclusion.marks.clone() else { return };
        let yielded = yielded_edges(self.ontology);
        let placed = TenantEdges::among(yielded.iter().filter(|it| it.relationship.table == *view));
        let by_tenant = is_of_tenants(&sql::cast(PATH, "String"), marks);
        let branch = |holding: &mut Holding, picked: &str, then: &str| {
            holding.condition = format!("if({picked}, {then}, {})", holding.condition);
        };
        if let Some(mixed) = &placed.mixed {
            // Where the two readings of a path disagree, only its claims say whose an edge is.
            let is_unclear = format!("({by_tenant} OR {})", claims.condition);
            branch(claims, &placed.claims, &by_tenant);
            let kept = Select::from_final(claims.address.table.clone())
                .items(EDGE_KEY)
                .filter(format!("NOT _deleted AND {mixed} AND {is_unclear}"))
                .filter(format!("NOT {}", claims.condition));
            let is_unclaimed = sql::global_not_in(sql::tuple(EDGE_KEY), kept);
            let is_erased = format!("({by_tenant} OR {}) AND {is_unclaimed}", edges.condition);
            branch(edges, mixed, &is_erased);
        }
        if let Some(alone) = &placed.alone {
            branch(edges, alone, &by_tenant);
            branch(claims, alone, &by_tenant);
        }
    }

    fn by_path(&self, name: &str, address: Address, path: &str) -> Holding {
        let [condition, former] =
            [true, false].map(|follows| self.among(&address.table, path, follows));
        Holding { name: name.into(), address, condition, former, theirs: None }
    }

    /// Whether a row's `path` is erased. If it `follows` its owner, that one's current path decides.
    fn among(&self, table: &TableRef, path: &str, follows: bool) -> String {
        let path = sql::cast(path, "String");
        let stored = Select::from(table).distinct().named(&path, "_og_at");
        let (mut paths, mut due) =
            (Select::from(stored.aliased("_og_paths")), normalized("_og_at"));
        if follows && self.has_history {
            let owner = owner_in("_og_at", self.exclusion.starts_with_organization);
            let owners = Join::left(self.history.reader().namespaces(None), "_og_owners").global();
            paths = paths.join(owners.on(format!("{owner} = _og_namespace")));
            due = format!("if(_og_current = '', {due}, _og_current)");
        }
        sql::global_in(path, paths.item("_og_at").filters(self.exclusion.is_erased(&due)))
    }
}
