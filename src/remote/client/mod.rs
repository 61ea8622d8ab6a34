//! The dispatcher's side of its hosts.
//!
//! Each has a [`link`], on a thread of its own, which holds a [`session`] with its relay, sends what is due and hands
//! what comes to the [`intake`]. The dispatcher sees only a [`machine`]. Other commands reach a host by [`calls`].

mod calls;
pub mod control;
pub mod fitness;
mod intake;
mod link;
mod machine;
mod session;

pub use machine::Hosts;
