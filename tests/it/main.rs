//! End-to-end tests of both programs, with real git, real processes and a private tmux server.
#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod support;

mod agents;
mod board;
mod closing;
mod crew;
mod decisions;
mod demo;
mod doorbell;
mod durability;
mod governed;
mod governor;
mod herdr;
mod hooks;
mod hub;
mod identity;
mod init;
mod landing;
mod layers;
mod mail;
mod migration;
mod missions;
mod output;
mod panes;
mod plugin;
mod real;
mod receipts;
mod runs;
mod spawning;
mod teams;
mod waiting;
