//! Plays seeded random orders of commands, rule changes, moves and kills on one small graph.
//!
//! After every step the user's own tables are unchanged, and no live lake row is lost or revived.
//! After every run each tenant reads exactly its own rows in every view. What those are is kept in
//! plain Rust, in [`model`].

mod checks;
mod model;
mod play;

use crate::rig::sweep;
use crate::support::variable;
use play::Game;

const SEEDS: u64 = 3;
const STEPS: u64 = 10;

#[test]
fn any_order_of_commands_keeps_the_users_data_and_the_tenants_apart() {
    let seeds = sweep::seeds(["ONTOGRAPH_ORDERS_SEED", "ONTOGRAPH_ORDERS_SEEDS"], SEEDS, 3);
    let work = || async {
        // A change of rules restarts the engine, so each worker has its own.
        let site = crate::access::site::Site::embedded_with(&[], "").await;
        while let Some(seed) = seeds.next() {
            let mut game = Game::new(&site, seed).await;
            for _ in 0..variable("ONTOGRAPH_ORDERS_STEPS", sweep::size(STEPS / 2, STEPS)) {
                game.step().await;
            }
            game.finish().await;
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..variable("ONTOGRAPH_ORDERS_WORKERS", 1) {
            scope.spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(work()));
        }
    });
}
