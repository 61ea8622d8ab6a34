//! What can go wrong with mail.

use super::MessageId;
use crate::base::MAX_BODY;
use crate::base::text::commas;
use crate::hub::HubError;
use crate::unit::Handle;

/// Why mail could not be sent or read.
#[derive(Debug, thiserror::Error)]
pub enum MailError {
    #[error("the body is empty")]
    EmptyBody,
    #[error("the body is over the limit of {} MiB", MAX_BODY >> 20)]
    BodyTooLarge,
    #[error("the subject is over the limit of {0} characters")]
    SubjectTooLong(usize),
    #[error("there is no message {0}")]
    Unknown(MessageId),
    #[error("message {id} is not in the inbox of {owner}")]
    NotInInbox { id: MessageId, owner: Handle },
    #[error("already acked: {}", commas(.0))]
    AlreadyAcked(Vec<MessageId>),
    #[error(transparent)]
    Hub(#[from] HubError),
}
