//! The grants that the manual lists are enough. They are read from its pages.
//!
//! The engine has no `CREATE USER`, so each test starts one with the users that it needs.

mod access;
mod indexing;
mod manual;
mod replicas;
mod server;
