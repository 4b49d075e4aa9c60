//! An insert whose data is on its way to the server.

use std::io;

use bytes::Bytes;
use http_body_util::BodyExt;
use http_body_util::channel::{Channel, Sender};
use tokio::task::JoinHandle;

use crate::Error;
use crate::link::{Link, Request};

/// Dropping it breaks the insert off; blocks already written stay.
#[must_use]
pub struct Upload {
    /// `None` once all is sent.
    sender: Option<Sender<Bytes, io::Error>>,
    /// `None` once it has been read.
    answer: Option<JoinHandle<Result<(), Error>>>,
    address: String,
}

impl Upload {
    pub(crate) async fn start(link: &Link, request: &Request) -> Result<Self, Error> {
        let (sender, body) = Channel::new(2);
        let answer = link.send_body(request, body.boxed_unsync())?;
        let answer = tokio::spawn(async { answer.await?.read_to_end().await.map(drop) });
        let (sender, answer) = (Some(sender), Some(answer));
        let mut upload = Self { sender, answer, address: link.address() };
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
        match self.answer.take() {
            Some(answer) => answer.await.unwrap_or_else(|_| Err(self.ended_early())),
            None => Err(self.ended_early()),
        }
    }

    fn ended_early(&self) -> Error {
        let reason = "the insert ended before its data".into();
        Error::Interrupted { address: self.address.clone(), reason }
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // A body that merely ends would pass for the whole.
        if let Some(sender) = self.sender.take() {
            sender.abort(io::ErrorKind::Interrupted.into());
        }
    }
}
