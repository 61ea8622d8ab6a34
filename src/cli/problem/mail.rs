//! Problems with mail, and with the operations that span layers.

use super::Problem;
use crate::mail::MailError;
use crate::workflow::OpError;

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

impl From<OpError> for Problem {
    fn from(error: OpError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        match error {
            OpError::NoSender => {
                failed("no-sender").hint("run `legion unit register`, set LEGION_UNIT, or pass --from HANDLE")
            }
            OpError::NoRecipient => Self::usage(&message).hint("pass --to HANDLE"),
            OpError::UnknownGroup(_) => failed("unknown-group").hint("the groups are @all, @repo and @team"),
            OpError::EmptyGroup(_) => failed("empty-group").hint("`legion unit who` lists the units"),
            OpError::NoTeam => {
                failed("no-team").hint("`legion team list` shows the teams, and --team ID names one")
            }
            OpError::SeveralTeams(_) => failed("ambiguous-team").hint("name one with --team ID"),
            OpError::UnknownFollowUp(_) => failed("unknown-follow-up").hint("`fleet report` lists them"),
            OpError::YesOrNo(_) => Self::usage(&message).hint("give --approve or --deny"),
            OpError::AllLanded(_) => failed("landed-already").hint("--again does them again"),
            OpError::Fleet(error) => error.into(),
            OpError::Decision(error) => error.into(),
            OpError::Team(error) => error.into(),
            OpError::Evidence(error) => error.into(),
            OpError::UnknownThread(_) => {
                failed("unknown-thread").hint("`legion mail inbox` shows each message's thread")
            }
            OpError::NotASource(_) | OpError::SameHub(_) => {
                failed("bad-source").hint("give --from the directory of the hub to import")
            }
            OpError::Git(error) => error.into(),
            OpError::Mail(error) => error.into(),
            OpError::Ship(error) => error.into(),
            OpError::Unit(error) => error.into(),
            OpError::Hub(error) => error.into(),
        }
    }
}
