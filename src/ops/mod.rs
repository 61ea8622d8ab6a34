//! Operations that span several of the layers below.

pub mod control;
pub mod decide;
pub mod doctor;
mod error;
pub mod gc;
pub mod hosts;
pub mod mailbox;
pub mod migrate;
pub mod recovery;
pub mod relay;
pub mod run;
pub mod send;
pub mod team;

pub use error::OpError;
