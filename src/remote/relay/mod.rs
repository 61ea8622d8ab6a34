//! `legion relay`: a host's side of one connection. It keeps nothing in memory that matters, so another can take
//! its place at any moment.
//!
//! It opens the team's [`site`], does the dispatcher's [`calls`], and tells it of the [`ships`] and of all that they
//! have left [`outgoing`].

mod calls;
mod outgoing;
mod serve;
mod ships;
mod site;

pub use serve::serve;
pub use site::RelayEnv;
