//! Problems with mail.

use super::Problem;
use crate::mail::MailError;

impl From<MailError> for Problem {
    fn from(error: MailError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        match error {
            MailError::EmptyBody => {
                failed("empty-body").hint("check that the text, file or heredoc has something in it")
            }
            MailError::BodyTooLarge => {
                failed("too-large").hint("put the long text in a file, and send its path")
            }
            MailError::SubjectTooLong(_) => failed("too-large").hint("put the rest in the body"),
            MailError::Unknown(_) => {
                failed("unknown-message").hint("`legion mail inbox` lists your messages")
            }
            MailError::NotInInbox { .. } => failed("unknown-message")
                .hint("`legion mail inbox` lists yours; for a shared inbox, add --owner"),
            MailError::AlreadyAcked(_) => failed("already-acked").hint("another reader may be acting on it"),
            MailError::Hub(error) => error.into(),
        }
    }
}
