//! What 0.1.0 stored, against today's code. `fixture/README.md` says how it was made.

pub mod fixture;
mod golden;
mod upgrade;
