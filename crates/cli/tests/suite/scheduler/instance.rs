//! A real `ontograph run`, seen through its log and its port.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::rig::until;
use crate::support::run;

pub struct Instance {
    process: Child,
    log: NamedTempFile,
}

impl Instance {
    /// Returns once it listens.
    pub async fn start(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        command.args(["--listen", "0", "--log-format", "json"]).stderr(log.reopen().unwrap());
        let instance = Self { process: command.spawn().unwrap(), log };
        until(async || !instance.logged("listening").is_empty()).await;
        instance
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// The lines with this message. Every whole line must be JSON.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.log.path()).unwrap();
        let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let lines = lines.map(|line| serde_json::from_str::<Value>(line).expect(line));
        lines.filter(|line| line["message"] == message).collect()
    }

    pub fn address(&self) -> String {
        self.logged("listening")[0]["address"].as_str().unwrap().into()
    }

    /// The status code, a space, and the body.
    pub fn get(&self, path: &str) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(self.address()).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        format!("{} {}", head.split(' ').nth(1).unwrap(), body.trim_end())
    }

    /// `series` is without `ontograph_`, and with `'` for `"`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let series = format!("ontograph_{} ", series.replace('\'', "\""));
        let page = self.get("/metrics");
        page.lines().find_map(|line| line.strip_prefix(&series)).map(|it| it.parse().unwrap())
    }

    pub async fn until_metric(&self, series: &str, at_least: f64) {
        until(async || self.metric(series).is_some_and(|value| value >= at_least)).await;
    }

    pub async fn until_readiness(&self, start: &str) {
        until(async || self.get("/readyz").starts_with(start)).await;
    }

    /// Asserts that SIGTERM ends it with exit 0.
    pub fn stop(mut self) {
        signal("TERM", self.id());
        assert_eq!(self.process.wait().unwrap().code(), Some(0));
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("{}", std::fs::read_to_string(self.log.path()).unwrap_or_default());
        }
    }
}

pub fn signal(name: &str, process: u32) {
    run(Command::new("sh").args(["-c", &format!("kill -{name} {process}")])).success();
}
