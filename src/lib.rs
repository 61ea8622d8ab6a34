//! The library behind `legion`, which agents call, and `fleet`, with which one person runs them.
//!
//! The modules are layers. Each imports only from the rows below it, and `tests/it/layers.rs` reads this table to
//! check that.
//!
//! | Layer | Job |
//! | --- | --- |
//! | `cli` | Arguments and rendering; the only code that prints or reads the environment |
//! | `admin` | Checking, collecting and merging hubs |
//! | `run` | A run from outside: starting, updating, stopping, undoing and cleaning up |
//! | `init`, `crew` | Finding a project's checks and roles; installing agent definitions |
//! | `remote` | Ships on other machines: the protocol, its client and its relay |
//! | `dispatch` | The loop that has a run's tasks built, reviewed and delivered |
//! | `status` | What a person reads: missions, open questions and the report |
//! | `workflow` | One caller acting on a team or a mailbox, such as a send, a submission or a landing |
//! | `land`, `hook` | The merge queue; one harness event in and one reply out |
//! | `team` | Task lists: their model, rules, text and store |
//! | `decision`, `governor` | What the Council has allowed; whether an agent is stuck, or its work unchecked |
//! | `ship` | Spawning, waking and closing units |
//! | `worktree` | Making worktrees ready to work in, and handing them on |
//! | `flags`, `source` | What a change does to its tests, and what they show of it; reading the task lists that people already have |
//! | `checks` | Running checks, judging their failures, and their receipts |
//! | `results`, `syntax` | Getting each test's result from the test runners; parsing source code |
//! | `mail`, `driver` | Messages and inboxes; turning what a harness does into a unit's events |
//! | `unit`, `forge` | Records, identity and liveness; issues and pull requests, through `gh` |
//! | `harness`, `mux`, `git` | The programs that we drive |
//! | `hub` | Durable files, indexes, journals, locks, watching and settings |
//! | `base` | Names, text, time, secrets and processes |
//!
//! The command line and the hub's format are the stable interfaces, so only the two entry points
//! are public.

mod admin;
mod base;
mod checks;
mod cli;
mod crew;
mod decision;
mod dispatch;
mod driver;
mod flags;
mod forge;
mod git;
mod governor;
mod harness;
mod hook;
mod hub;
mod init;
mod land;
mod mail;
mod mux;
mod remote;
mod results;
mod run;
mod ship;
mod source;
mod status;
mod syntax;
mod team;
mod unit;
mod workflow;
mod worktree;

pub use cli::{run_fleet, run_legion};

#[cfg(test)]
mod fuzz;
