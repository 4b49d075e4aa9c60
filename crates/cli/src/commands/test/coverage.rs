//! What `--coverage` prints.

use ontograph_ontology::Ontology;
use ontograph_testkit::{Part, Scenario, coverage};

const HEADINGS: [(Part, &str); 4] = [
    (Part::NodeType, "node types"),
    (Part::EdgeKind, "kinds of edge"),
    (Part::Rollup, "rollups"),
    (Part::Query, "named queries"),
];

pub(super) fn report(ontology: &Ontology, scenarios: &[Scenario]) -> String {
    let all = coverage(ontology, scenarios);
    let mut report = String::from("\n");
    for (part, heading) in HEADINGS {
        let (expected, missing): (Vec<_>, Vec<_>) =
            all.iter().filter(|it| it.part == part).partition(|it| it.is_expected);
        let total = expected.len() + missing.len();
        if total > 0 {
            report += &format!("{heading}: {} of {total} expected\n", expected.len());
            report.extend(missing.iter().map(|it| format!("  not expected: {}\n", it.name)));
        }
    }
    report
}
