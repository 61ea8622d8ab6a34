//! What can go wrong in an operation, beyond what the layers below report.

use std::path::PathBuf;

use crate::checks::CheckError;
use crate::git::GitError;
use crate::hub::HubError;
use crate::mail::MailError;
use crate::ship::ShipError;
use crate::team::TeamId;
use crate::team::store::TeamError;
use crate::unit::UnitError;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
pub enum WorkflowError {
    #[error("no run of this repository has a follow-up {0}")]
    UnknownFollowUp(String),
    #[error("mail needs a sender, and this caller is not a unit")]
    NoSender,
    #[error("mail needs a recipient")]
    NoRecipient,
    #[error("there is no group {0}")]
    UnknownGroup(String),
    #[error("nobody else is in {0}")]
    EmptyGroup(String),
    #[error("there is no unfinished team here for this caller")]
    NoTeam,
    #[error("this could mean any of the teams {}", crate::base::text::commas(.0))]
    SeveralTeams(Vec<TeamId>),
    #[error("{0} is a question of yes or no")]
    YesOrNo(crate::decision::DecisionId),
    #[error("every task of the plan has landed already")]
    AllLanded(Vec<crate::team::TaskId>),
    #[error(transparent)]
    Fleet(#[from] crate::land::FleetError),
    #[error(transparent)]
    Decision(#[from] crate::decision::DecisionError),
    #[error(transparent)]
    Team(#[from] TeamError),
    #[error(transparent)]
    Evidence(#[from] CheckError),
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
