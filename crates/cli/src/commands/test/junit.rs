//! Results as JUnit XML, which CI services show.

use ontograph_warehouse::xml::escape;

use super::{Played, Verdict};

pub(super) fn report(results: &[Played]) -> String {
    let count = |is: fn(&Verdict) -> bool| results.iter().filter(|it| is(&it.verdict)).count();
    let totals = format!(
        r#"name="scenarios" tests="{}" failures="{}" errors="{}" time="{:.3}""#,
        results.len(),
        count(|it| matches!(it, Verdict::Failed(_))),
        count(|it| matches!(it, Verdict::Unreadable(_))),
        results.iter().map(|it| it.time.as_secs_f64()).sum::<f64>(),
    );
    let cases: String = results.iter().map(case).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites {totals}>\n  <testsuite {totals}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}

fn case(played: &Played) -> String {
    let (path, time) = (escape(&played.path), played.time.as_secs_f64());
    let start = format!(
        r#"    <testcase classname="scenarios" name="{path}" file="{path}" time="{time:.3}""#
    );
    let (tag, why) = match &played.verdict {
        Verdict::Passed => return format!("{start}/>\n"),
        Verdict::Failed(why) => ("failure", why),
        Verdict::Unreadable(why) => ("error", why),
    };
    let (message, text) = (escape(why.lines().next().unwrap_or_default()), escape(why));
    format!("{start}>\n      <{tag} message=\"{message}\">{text}</{tag}>\n    </testcase>\n")
}
