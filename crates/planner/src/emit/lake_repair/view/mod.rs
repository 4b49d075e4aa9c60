//! Reads the query of a materialized view, and puts other rows in its base table's place. What it
//! does not understand counts as not proved.

mod block;
mod query;

use query::{Query, Relation};

use super::Qualified;
use sql::{Select, Token};

pub(super) struct ViewQuery<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
}

impl<'a> ViewQuery<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, tokens: sql::tokens(text) }
    }

    /// The nested queries, from the outermost to the one that reads the base table.
    fn nesting(&self) -> Vec<Query<'_>> {
        let outermost = Some(Query::new(&self.tokens, &[]));
        let nesting = std::iter::successors(outermost, |query| match query.left() {
            Relation::Query(inner) => Some(inner),
            _ => None,
        });
        nesting.collect()
    }

    /// The table whose inserts fire the view: the leftmost.
    pub fn source(&self) -> Option<Qualified> {
        match self.nesting().last()?.left() {
            Relation::Table(table) => Some(table),
            _ => None,
        }
    }

    /// Whether it yields the base's column of this name, and as it is.
    pub fn passes_on(&self, column: &str) -> bool {
        self.nesting().iter().all(|query| query.output(column) == Some(column))
    }

    /// The same, and exactly once for each row.
    pub fn copies(&self, column: &str) -> bool {
        let is_plain = |query: &Query<'_>| {
            matches!(query.clauses[..], [("SELECT", _), ("FROM", _)]) && query.parts().len() == 1
        };
        self.passes_on(column) && self.nesting().iter().all(is_plain) && !self.mentions("arrayJoin")
    }

    pub fn mentions(&self, name: &str) -> bool {
        sql::levels(&self.tokens).into_iter().flatten().any(|it| it.names(name))
    }

    /// What makes its result for one row depend on the others in an insert, if anything does.
    pub fn dependence(&self, base: &Qualified, keys: &[String]) -> Option<String> {
        block::dependence(&Query::new(&self.tokens, &[]), base, keys)
    }

    /// The view's query with `rows` wherever it names the base, as on an insert of those rows.
    pub fn over(&self, base: &Qualified, rows: &Select) -> sql::Query {
        let (name, mut edits) = (sql::name(&base.1), Vec::new());
        for level in sql::levels(&self.tokens) {
            for at in 0..level.len() {
                let [database, dot, table, rest @ ..] = &level[at..] else { continue };
                if !(database.names(&base.0) && dot.is(".") && table.names(&base.1)) {
                    continue;
                }
                let (text, after) = match rest {
                    [dot, ..] if dot.is(".") => (name.clone(), &[][..]),
                    [is, _, after @ ..] if is.is("AS") => (sql::nested(rows), after),
                    _ => (format!("{} AS {name}", sql::nested(rows)), rest),
                };
                edits.push((database.at..table.end(), text));
                let last = after.first().filter(|it| it.is("FINAL"));
                edits.extend(last.map(|it| (it.at..it.end(), String::new())));
            }
        }
        sql::Query::Authored(sql::replaced(self.text, edits))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_safe(query: &str) -> bool {
        let (view, base) = (ViewQuery::new(query), ("d".to_owned(), "b".to_owned()));
        view.source() == Some(base.clone())
            && view.passes_on("id")
            && view.dependence(&base, &["id".into()]).is_none()
    }

    #[test]
    fn a_query_that_works_row_by_row_is_proved_so() {
        for query in [
            "SELECT * FROM d.b",
            "SELECT DISTINCT toInt64(b.id) AS id, x FROM d.b FINAL ARRAY JOIN xs AS x WHERE x > 1",
            "SELECT a.* EXCEPT x, u.n FROM (SELECT * FROM d.b ORDER BY v DESC LIMIT 1 BY id) AS a \
             ANY LEFT JOIN (SELECT count() OVER () AS n, id FROM d.u LIMIT 5) AS u USING (id)",
            "WITH c AS (SELECT * FROM d.b), l AS (SELECT * FROM (SELECT t, max(x) AS x FROM d.l \
             WHERE (k = 'a') AND (t IN (SELECT DISTINCT id FROM c)) GROUP BY t) WHERE x > 0) \
             SELECT c.id AS id, l.x AS x FROM c LEFT JOIN l ON l.t = c.id",
        ] {
            assert!(is_safe(query), "{query}");
        }
    }

    #[test]
    fn any_other_is_not() {
        let joined =
            |query| format!("SELECT b.id AS id FROM d.b JOIN ({query}) AS l ON l.t = b.id");
        let joins = [
            "SELECT id AS t FROM d.b",
            "SELECT t FROM d.l WHERE u IN (SELECT id FROM d.b)",
            "SELECT t FROM d.l WHERE t IN (SELECT parent FROM d.b)",
            "SELECT t FROM d.l WHERE t NOT IN (SELECT id FROM d.b)",
            "SELECT t FROM d.l WHERE t IN (SELECT id FROM d.b WHERE x)",
            "SELECT t FROM d.l WHERE t IN (SELECT id FROM d.b) LIMIT 3",
            "SELECT t, count() OVER () FROM d.l WHERE t IN (SELECT id FROM d.b)",
        ];
        let others = [
            "SELECT id + 1 AS id FROM d.b",
            "SELECT parent AS id FROM d.b",
            "SELECT u.id AS id FROM d.b INNER JOIN d.u ON u.x = b.x",
            "SELECT * REPLACE (1 AS id) FROM d.b",
            "WITH x + 1 AS id SELECT id FROM d.b",
            "SELECT id FROM d.b ARRAY JOIN ids AS id",
            "SELECT id, count() FROM d.b GROUP BY id",
            "SELECT id FROM (SELECT * FROM d.b LIMIT 1 BY x)",
            "SELECT id, abs(rowNumberInBlock()) FROM d.b",
            "SELECT id, (SELECT max(v) FROM d.b) FROM d.b",
            "SELECT id FROM d.b ANY INNER JOIN d.u USING (x)",
            "SELECT id FROM d.b FULL OUTER JOIN d.u USING (id)",
            "SELECT id FROM d.b UNION ALL SELECT id FROM d.u",
        ];
        for query in joins.map(joined).into_iter().chain(others.map(String::from)) {
            assert!(!is_safe(&query), "{query}");
        }
    }
}
