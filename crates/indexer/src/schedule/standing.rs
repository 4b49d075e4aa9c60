//! Whether an instance leads, and what keeps it from its work.

use std::sync::{Mutex, PoisonError};

use crate::{Error, Event, Observer};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Standing {
    pub role: Role,
    /// Why it cannot keep the graph up to date. A consumer that fails is no such reason.
    pub obstacle: Option<Error>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Role {
    /// It does not lead, and knows of no one who does.
    #[default]
    Candidate,
    Leader,
    Standby {
        leader: String,
    },
}

/// Tells the observer of each change in the standing, and of nothing twice.
pub(super) struct Herald<'a> {
    pub observer: &'a dyn Observer,
    standing: Mutex<Standing>,
}

impl<'a> Herald<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, standing: Mutex::default() }
    }

    pub fn elected(&self, role: Role) {
        self.change(|standing| *standing = Standing { role, obstacle: None });
    }

    pub fn out_of_office(&self, obstacle: Option<Error>) {
        self.change(|standing| *standing = Standing { role: Role::Candidate, obstacle });
    }

    pub fn set_obstacle(&self, obstacle: Option<&Error>) {
        self.change(|standing| standing.obstacle = obstacle.cloned());
    }

    /// The server has answered, which says nothing of an error that does not pass.
    pub fn in_touch(&self) {
        self.change(|standing| drop(standing.obstacle.take_if(|it| it.is_transient())));
    }

    fn change(&self, change: impl FnOnce(&mut Standing)) {
        let mut standing = self.standing.lock().unwrap_or_else(PoisonError::into_inner);
        let told = |it: &Standing| (it.role.clone(), it.obstacle.as_ref().map(Error::to_string));
        let before = told(&standing);
        change(&mut standing);
        if told(&standing) != before {
            self.observer.observe(Event::Standing(&standing));
        }
    }
}
