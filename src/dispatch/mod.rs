//! The dispatcher: it has a run's tasks built, reviewed and delivered, with no model of its own.
//!
//! A [`pass`] reads the journal, [`observe`]s the ships, asks [`reconcile::next`] what to do, and [`execute`]s that
//! through a [`machine`] or a [`delivery`]. Whatever is started was journaled first, and has a name that follows from
//! that. So the dispatcher keeps no state of its own, and resuming after a crash is just another pass.

mod changing;
mod delivery;
mod dispatcher;
mod edits;
mod error;
mod execute;
mod landing;
mod launch;
mod local;
pub mod machine;
pub mod mailed_question;
mod main_loop;
mod notify;
pub mod observe;
mod pass;
pub mod preflight;
mod preview;
pub mod reconcile;
mod room;
pub mod situation;
mod spawner;
mod target;
mod trial_merge;

pub use dispatcher::{Dispatcher, News, Parts, Until};
pub use error::DispatchError;
pub use local::Local;
pub use main_loop::{Finish, run};
pub use spawner::{Spawner, role_spec};

#[cfg(test)]
mod night_tests;
#[cfg(test)]
mod tests;
