//! An insert whose data is on its way to the server.

use std::io;
use std::time::Instant;

use bytes::Bytes;
use http_body_util::BodyExt;
use http_body_util::channel::{Channel, Sender};
use tokio::task::JoinHandle;

use super::Warehouse;
use super::follow::Sent;
use crate::link::{Link, Request};
use crate::{Error, Summary};

/// Dropping it breaks the insert off; blocks already written stay.
#[must_use]
pub struct Upload {
    /// `None` once all is sent.
    sender: Option<Sender<Bytes, io::Error>>,
    /// `None` once it has been read.
    answer: Option<JoinHandle<Result<Summary, Error>>>,
    warehouse: Warehouse,
    sent: Sent,
}

impl Upload {
    pub(super) async fn start(
        warehouse: &Warehouse,
        link: &Link,
        request: &Request,
        sent: Sent,
    ) -> Result<Self, Error> {
        let (sender, body) = Channel::new(2);
        let answer = link.send_body(request, body.boxed_unsync())?;
        let answer = tokio::spawn(async { Ok(answer.await?.read_to_end().await?.1) });
        let (sender, answer) = (Some(sender), Some(answer));
        let mut upload = Self { sender, answer, warehouse: warehouse.clone(), sent };
        upload.send(request.body.clone()).await?;
        Ok(upload)
    }

    pub async fn send(&mut self, data: impl Into<Bytes>) -> Result<(), Error> {
        let data = data.into();
        let (Some(sender), Some(answer)) = (&mut self.sender, &mut self.answer) else {
            return Err(self.ended_early());
        };
        // A server that refuses the insert may answer at once, and read no further.
        let outcome = tokio::select! {
            Ok(()) = sender.send_data(data) => return Ok(()),
            outcome = answer => outcome,
        };
        self.answer = None;
        Err(outcome.ok().and_then(Result::err).unwrap_or_else(|| self.ended_early()))
    }

    /// Waits until the server has taken all of it.
    pub async fn finish(mut self) -> Result<(), Error> {
        self.sender = None;
        // A proxy's timeout starts when the data ends.
        self.sent.at = Instant::now();
        let answer = self.answer.take().ok_or_else(|| self.ended_early())?;
        let answer = answer.await.unwrap_or_else(|_| Err(self.ended_early()));
        self.sent.settle(answer, &self.warehouse).await.map(drop)
    }

    fn ended_early(&self) -> Error {
        let reason = "the insert ended before its data".into();
        Error::Interrupted { address: self.warehouse.address(), reason }
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // If the body simply ended, the server would take it as complete.
        if let Some(sender) = self.sender.take() {
            sender.abort(io::ErrorKind::Interrupted.into());
        }
    }
}
