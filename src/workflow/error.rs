//! What can go wrong in an operation, beyond what the layers below report.

use crate::checks::CheckError;
use crate::git::GitError;
use crate::hub::HubError;
use crate::hub::settings::SettingsError;
use crate::land::LandError;
use crate::mail::MailError;
use crate::ship::ShipError;
use crate::team::TeamId;
use crate::team::store::TeamError;
use crate::unit::UnitError;
use crate::worktree::WorktreeError;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
pub enum WorkflowError {
    #[error("{0} has no commit that you can test yet")]
    NotSubmitted(crate::team::TaskId),
    #[error("more than one task waits for your review: {}", crate::base::text::some(.0, 10))]
    SeveralToReview(Vec<crate::team::TaskId>),
    #[error("this mail has no sender, since you are neither at a terminal nor a registered unit")]
    NoSender,
    #[error("mail needs a recipient")]
    NoRecipient,
    #[error("there is no group {0}")]
    UnknownGroup(String),
    #[error("nobody else is in {0}")]
    EmptyGroup(String),
    #[error("no run or team of yours is open in this repository")]
    NoTeam,
    #[error("this could mean any of the teams {}", crate::base::text::commas(.0))]
    SeveralTeams(Vec<TeamId>),
    #[error("{0} was not formed in a repository")]
    NoRepository(TeamId),
    #[error("the `roles` of the settings: {0}")]
    BadRoles(String),
    #[error("hosts: {0}")]
    BadHosts(String),
    #[error("no check is set, and work lands only after a check has passed")]
    NoCheck,
    #[error("only the person in charge may land without the project's checks")]
    ChecksRequired,
    #[error(transparent)]
    Land(#[from] LandError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Worktree(#[from] WorktreeError),
    #[error(transparent)]
    Decision(#[from] crate::decision::DecisionError),
    #[error(transparent)]
    Team(#[from] TeamError),
    #[error(transparent)]
    Check(#[from] CheckError),
    #[error("there is no thread \"{0}\"")]
    UnknownThread(crate::mail::Label),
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
