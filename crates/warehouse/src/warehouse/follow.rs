//! Learns how a statement ended after its connection was cut.
//!
//! Proxies end a request that stays silent, often after 60 s, while the statement goes on running.
//! Progress headers cannot prevent that: they stop while no row is read, and proxies limit them.

use std::time::{Duration, Instant};

use serde::Deserialize;

use super::Warehouse;
use crate::transport::SILENCE;
use crate::{Error, Statement, Summary};

const QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING: u32 = 216;
const UNKNOWN_TABLE: u32 = 60;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long a statement may be neither running nor in the log, which is written every few seconds.
const PATIENCE: Duration = Duration::from_secs(40);

/// A statement that was sent.
pub struct Sent {
    /// Its `query_id`, which other statements may have had before.
    pub id: String,
    /// Its `log_comment`, which no other has.
    pub mark: String,
    pub at: Instant,
}

#[derive(Deserialize)]
struct Logged {
    exception_code: u32,
    exception: String,
    read_rows: u64,
    read_bytes: u64,
    written_rows: u64,
    memory_usage: u64,
}

impl Sent {
    pub fn was_cut_off(&self, error: &Error) -> bool {
        error.leaves_outcome_open() && self.at.elapsed() >= SILENCE
    }

    pub fn cut_off(&self, warehouse: &Warehouse) -> impl Fn(String) -> Error + use<> {
        let (address, seconds) = (warehouse.address(), self.at.elapsed().as_secs());
        move |reason| Error::CutOff { address: address.clone(), seconds, reason }
    }

    /// `answer`, or if that was cut off, what the statement would have answered.
    pub async fn settle(
        &self,
        answer: Result<Summary, Error>,
        warehouse: &Warehouse,
    ) -> Result<Summary, Error> {
        match answer {
            Err(error) if self.was_cut_off(&error) => self.follow(warehouse).await,
            answer => answer,
        }
    }

    async fn follow(&self, warehouse: &Warehouse) -> Result<Summary, Error> {
        let cut_off = self.cut_off(warehouse);
        let (mut last_seen, mut was_seen, mut pause) = (Instant::now(), false, FIRST_PAUSE);
        // The log is asked first, so that a missing grant shows at once.
        let mut is_running = true;
        loop {
            let look = async {
                let logged = self.find_in_log(warehouse, !is_running).await?;
                Ok::<_, Error>((logged, self.is_running(warehouse).await?))
            };
            match look.await {
                Ok((Some(logged), _)) => return logged.outcome(warehouse),
                Ok((None, is_so)) => is_running = is_so,
                // A short outage of the proxy must not fail a statement that has run for long.
                Err(error) if was_seen && error.is_transient() => is_running = false,
                Err(error) => return Err(cut_off(error.to_string())),
            }
            if is_running {
                (last_seen, was_seen) = (Instant::now(), true);
            } else if last_seen.elapsed() > PATIENCE {
                return Err(cut_off("it is neither running nor in `system.query_log`".into()));
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Tries to reuse the statement's id. Unlike reading `system.processes`, that needs no grant.
    async fn is_running(&self, warehouse: &Warehouse) -> Result<bool, Error> {
        let twin = Statement::new("SELECT 1").id(&self.id).setting("replace_running_query", 0);
        match warehouse.answer(twin, "Null").await {
            Err(error) if error.code() == Some(QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING) => Ok(true),
            answer => answer.map(|_| false),
        }
    }

    async fn find_in_log(
        &self,
        warehouse: &Warehouse,
        flushes_log: bool,
    ) -> Result<Option<Logged>, Error> {
        if flushes_log {
            // Without the grant for this, we wait until the server flushes the log by itself.
            let _ = warehouse.answer("SYSTEM FLUSH LOGS query_log".into(), "Null").await;
        }
        let query = "
            SELECT exception_code, exception, read_rows, read_bytes, written_rows, memory_usage
            FROM system.query_log
            WHERE event_date >= yesterday() AND event_time >= now() - 600
                AND log_comment = {mark:String} AND query_id = {id:String} AND type != 'QueryStart'";
        let query = Statement::new(query).param("mark", &self.mark).param("id", &self.id);
        match warehouse.rows(query).await {
            // The table is made with its first rows.
            Err(error) if error.code() == Some(UNKNOWN_TABLE) => Ok(None),
            // An answer that could not be delivered is logged as a further exception.
            found => Ok(found?.0.into_iter().min_by_key(|it: &Logged| it.exception_code)),
        }
    }
}

impl Logged {
    fn outcome(self, warehouse: &Warehouse) -> Result<Summary, Error> {
        let Self { read_rows, read_bytes, written_rows, memory_usage: peak_memory, .. } = self;
        match self.exception_code {
            0 => Ok(Summary { read_rows, read_bytes, written_rows, peak_memory }),
            code => Err(warehouse.exception(code, &self.exception)),
        }
    }
}
