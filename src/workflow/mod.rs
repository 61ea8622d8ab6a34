//! One caller acting on a team or a mailbox. Each workflow looks at what its rule needs, has the rule decide, and
//! stores the result.

pub mod decide;
mod error;
pub mod landing;
pub mod mailbox;
pub mod recovery;
pub mod select;
pub mod send;
pub mod team;

pub use error::WorkflowError;
