//! Problems with mail, and with the operations that span layers.

use super::Problem;
use crate::mail::MailError;
use crate::workflow::WorkflowError;

impl From<MailError> for Problem {
    fn from(error: MailError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        match error {
            MailError::EmptyBody => {
                failed("empty-body").hint("check that the text, file or heredoc has something in it")
            }
            MailError::BodyTooLarge => {
                failed("too-large").hint("leave the bulk in a file, and give its path")
            }
            MailError::SubjectTooLong(_) => failed("too-large").hint("put the rest in the body"),
            MailError::Unknown(_) => {
                failed("unknown-message").hint("`legion mail inbox` lists your messages")
            }
            MailError::NotInInbox { .. } => failed("unknown-message")
                .hint("`legion mail inbox` lists yours; a standing inbox needs --owner"),
            MailError::AlreadyAcked(_) => failed("already-acked").hint("another reader may be acting on it"),
            MailError::Hub(error) => error.into(),
        }
    }
}

impl From<WorkflowError> for Problem {
    fn from(error: WorkflowError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        match error {
            WorkflowError::NoSender => {
                failed("no-sender").hint("run `legion unit register`, set LEGION_UNIT, or pass --from HANDLE")
            }
            WorkflowError::NoRecipient => Self::usage(&message).hint("pass --to HANDLE"),
            WorkflowError::UnknownGroup(_) => {
                failed("unknown-group").hint("the groups are @all, @repo and @team")
            }
            WorkflowError::EmptyGroup(_) => failed("empty-group").hint("`legion unit who` lists the units"),
            WorkflowError::NoTeam => {
                failed("no-team").hint("`legion team list` shows the teams, and --team ID names one")
            }
            WorkflowError::SeveralTeams(_) => failed("ambiguous-team").hint("name one with --team ID"),
            WorkflowError::UnknownFollowUp(_) => {
                failed("unknown-follow-up").hint("`fleet report` lists them")
            }
            WorkflowError::YesOrNo(_) => Self::usage(&message).hint("give --approve or --deny"),
            WorkflowError::AllLanded(_) => failed("landed-already").hint("--again does them again"),
            WorkflowError::Fleet(error) => error.into(),
            WorkflowError::Decision(error) => error.into(),
            WorkflowError::Team(error) => error.into(),
            WorkflowError::Evidence(error) => error.into(),
            WorkflowError::UnknownThread(_) => {
                failed("unknown-thread").hint("`legion mail inbox` shows each message's thread")
            }
            WorkflowError::NotASource(_) | WorkflowError::SameHub(_) => {
                failed("bad-source").hint("give --from the directory of the hub to import")
            }
            WorkflowError::Git(error) => error.into(),
            WorkflowError::Mail(error) => error.into(),
            WorkflowError::Ship(error) => error.into(),
            WorkflowError::Unit(error) => error.into(),
            WorkflowError::Hub(error) => error.into(),
        }
    }
}
