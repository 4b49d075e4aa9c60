//! This checkout beside another, in turns on one lake.

use std::path::Path;

use crate::lake::{CHANGED_JOBS, Lake};
use crate::measure::{measure, median};
use crate::report::Report;
use crate::sides::ours::{self, Build};
use crate::{Bench, Result, build, without_rollups};

#[derive(Clone, Copy, PartialEq)]
enum Work {
    FirstBuild,
    RecentJobs,
    Idle,
}

pub async fn all(bench: &Bench, checkout: &Path, report: &mut Report) -> Result<()> {
    let target = std::path::absolute(checkout)?.join("target");
    build(checkout, Some(&target))?;
    let (binary, folder) = (target.join("release/ontograph"), without_rollups(checkout)?);
    let lake = Lake::generate(bench, bench.arguments.jobs).await?;
    let other = Build { binary: &binary, ontology: folder.path(), database: "other".into() };
    let sides = [ours::build(bench, &lake), other];
    let works = [
        (Work::FirstBuild, "First build", bench.arguments.builds),
        (Work::RecentJobs, "10,000 recent jobs", bench.arguments.refreshes),
        (Work::Idle, "Nothing changed", bench.arguments.refreshes),
    ];
    for (work, name, rounds) in works {
        let mut runs = [Vec::new(), Vec::new()];
        for round in 0..rounds {
            if work == Work::RecentJobs {
                lake.change_recent_jobs(CHANGED_JOBS).await?;
            }
            // The order alternates, since the second to run finds the lake's caches warm.
            for at in if round % 2 == 0 { [0, 1] } else { [1, 0] } {
                if work == Work::FirstBuild {
                    bench.drop_database(&sides[at].database).await?;
                }
                runs[at]
                    .push(measure(bench, async { sides[at].run(bench, &lake, &["index"]) }).await?);
            }
        }
        let [own, other] = runs.map(median);
        report.work(name, own);
        report.work(format!("{name}, the other checkout"), other);
        report.times(&format!("{name}, against the other checkout"), own, other);
        if work == Work::FirstBuild {
            lake.start_merges().await?;
        }
    }
    Ok(())
}
