//! A lock that goes to the largest of those who wait for it.

use std::sync::{Arc, PoisonError, Weak};

use tokio::sync::{Mutex, MutexGuard};

#[derive(Debug, Default)]
pub(super) struct Turnstile {
    gate: Mutex<()>,
    /// The sizes of those who wait. One who gives up drops out by itself.
    waiting: std::sync::Mutex<Vec<Weak<u64>>>,
}

impl Turnstile {
    pub async fn enter(&self, size: u64) -> MutexGuard<'_, ()> {
        let waiting = || self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        let ticket = Arc::new(size);
        waiting().retain(|it| it.strong_count() > 0);
        waiting().push(Arc::downgrade(&ticket));
        loop {
            // The gate is fair, so whoever lets go of it queues again behind the larger one.
            let turn = self.gate.lock().await;
            if waiting().iter().filter_map(Weak::upgrade).all(|other| *other <= size) {
                return turn;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use futures_util::FutureExt;
    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn the_largest_goes_first_unless_it_has_given_up() {
        let (turnstile, order) = (Turnstile::default(), RefCell::new(Vec::new()));
        let first = turnstile.enter(1).await;
        assert!(turnstile.enter(9).now_or_never().is_none());
        let pass = async |size| {
            let _turn = turnstile.enter(size).await;
            order.borrow_mut().push(size);
        };
        let mut others = Box::pin(join_all([2, 5, 3, 5].map(pass)));
        assert!((&mut others).now_or_never().is_none());
        drop(first);
        others.await;
        assert_eq!(*order.borrow(), [5, 5, 3, 2]);
    }
}
