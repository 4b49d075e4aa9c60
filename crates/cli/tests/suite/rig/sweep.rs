//! A *sweep* is a test that repeats one check for many cases, such as each statement of a run or each
//! seed. By default it takes a sample of them. With `ONTOGRAPH_TEST_LONG=1`, as in CI, it takes its full
//! size.

use std::process::Command;
use std::sync::{LazyLock, Mutex};

use crate::support::{repository, variable};

/// Whether the crash tests skip no statement at all, which takes too long even for CI.
pub fn takes_every_stop() -> bool {
    variable("ONTOGRAPH_TEST_EVERY_STOP", 0) != 0
}

pub fn is_long() -> bool {
    variable("ONTOGRAPH_TEST_LONG", 0) != 0 || takes_every_stop()
}

/// `short` by default, and `long` for the full size.
pub fn size<T>(short: T, long: T) -> T {
    if is_long() { long } else { short }
}

/// The same for the distance between two stops. CI widens the long one, to stay within its time.
pub fn stride(short: usize, long: usize) -> usize {
    size(short, short.min(long * variable("ONTOGRAPH_TEST_THINNING", 1).max(1) as usize))
}

/// By default one in `stride` of the cases, and at least one. At full size, all of them.
pub fn sample<T>(cases: impl IntoIterator<Item = T>, stride: usize) -> Vec<T> {
    let cases = Vec::from_iter(cases);
    let stride = size(stride.min(cases.len()).max(1), 1);
    cases.into_iter().skip(offset(stride)).step_by(stride).collect()
}

/// The numbers of the statements at which to interrupt a command: one in `stride`, without end.
pub fn stops(stride: usize) -> impl Iterator<Item = usize> {
    let stride = if takes_every_stop() { 1 } else { stride };
    (offset(stride)..).step_by(stride)
}

/// Seeds that several workers take in turn.
pub struct Seeds(Mutex<std::vec::IntoIter<u64>>);

impl Seeds {
    pub fn next(&self) -> Option<u64> {
        self.0.lock().unwrap().next()
    }
}

/// The seeds that the variables `first` and `count` ask for. Without either, a [`sample`] of `all`.
pub fn seeds([first, count]: [&str; 2], all: u64, stride: usize) -> Seeds {
    let is_asked = [first, count].iter().any(|name| std::env::var_os(name).is_some());
    let (first, stride) = (variable(first, 0), if is_asked { 1 } else { stride });
    Seeds(Mutex::new(sample(first..first + variable(count, all), stride).into_iter()))
}

/// Where a sweep starts that takes one case in `stride`. It follows the commit, so that a few commits
/// try them all, and a failure repeats itself.
pub fn offset(stride: usize) -> usize {
    static OF_COMMIT: LazyLock<Option<u64>> = LazyLock::new(|| {
        let mut git = Command::new("git");
        let head = git.args(["rev-parse", "HEAD"]).current_dir(repository("")).output().ok()?;
        u64::from_str_radix(str::from_utf8(head.stdout.get(..8)?).ok()?, 16).ok()
    });
    let name = "ONTOGRAPH_TEST_OFFSET";
    let number = variable(name, OF_COMMIT.unwrap_or(0));
    if stride > 1 {
        // A test's output is shown only if it fails.
        println!("One case in {stride} is taken. Replay: {name}={number}");
    }
    number as usize % stride
}
