//! What can go wrong in an operation, beyond what the layers below report.

use std::path::PathBuf;

use crate::git::GitError;
use crate::hub::HubError;
use crate::mail::MailError;
use crate::ship::ShipError;
use crate::unit::UnitError;

#[derive(Debug, thiserror::Error)]
pub enum OpError {
    #[error("mail needs a sender, and this caller is not a unit")]
    NoSender,
    #[error("mail needs a recipient")]
    NoRecipient,
    #[error("there is no group {0}")]
    UnknownGroup(String),
    #[error("nobody else is in {0}")]
    EmptyGroup(String),
    #[error("this caller is in no team")]
    NoTeam,
    #[error("there is no thread \"{0}\"")]
    UnknownThread(crate::mail::Label),
    #[error("{} is neither a legion hub nor a cyberlegion one", .0.display())]
    NotASource(PathBuf),
    #[error("{} cannot be merged into itself", .0.display())]
    SameHub(PathBuf),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Mail(#[from] MailError),
    #[error(transparent)]
    Ship(#[from] ShipError),
    #[error(transparent)]
    Unit(#[from] UnitError),
    #[error(transparent)]
    Hub(#[from] HubError),
}
