//! End-to-end tests of both programs, with real git, real processes and a private tmux server.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod support;

mod closing;
mod demo;
mod durability;
mod hub;
mod identity;
mod layers;
mod mail;
mod migration;
mod missions;
mod output;
mod panes;
mod spawning;
mod waiting;
