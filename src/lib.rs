//! The library behind `legion`, which agents call, and `fleet`, with which one person runs them.
//!
//! The modules are layers, and each imports only from those below it:
//!
//! | Layer | Job |
//! | --- | --- |
//! | `cli` | Arguments and rendering; the only code that prints or reads the environment |
//! | `ops` | What spans several layers below, such as a send: resolve, store, ring |
//! | `fleet` | The Council's view, landing and the dispatcher |
//! | `hook` | One harness event in, one reply out |
//! | `team` | Task lists, reviews, the gate and the envelope |
//! | `decision`, `governor` | What the Council has allowed; whether an agent is stuck, or its work unchecked |
//! | `ship` | Spawning, waking and closing units |
//! | `worktree` | Making worktrees ready to work in, and handing them on |
//! | `flags` | What a change does to its tests and checks, and what it should not hold |
//! | `source` | Reading the task lists that people already have |
//! | `forge` | Issues and pull requests, through `gh` |
//! | `evidence` | Running checks, and their receipts |
//! | `driver` | Turning what a harness does into a unit's events: in a terminal, from a stream or over ACP |
//! | `mail`, `unit` | Messages and inboxes; records, identity and liveness |
//! | `harness`, `mux`, `git`, `host` | The programs that we drive, and the machines that we reach |
//! | `hub` | Durable files, indexes, journals, locks, watching, settings |
//! | `base` | Names, text, time, processes |
//!
//! The command line and the hub's format are the stable interfaces, so only the two entry points
//! are public.

mod base;
mod cli;
mod decision;
mod driver;
mod evidence;
mod flags;
mod fleet;
mod forge;
mod git;
mod governor;
mod harness;
mod hook;
mod host;
mod hub;
mod mail;
mod mux;
mod ops;
mod ship;
mod source;
mod team;
mod unit;
mod worktree;

pub use cli::{run_fleet, run_legion};

#[cfg(test)]
mod fuzz;
