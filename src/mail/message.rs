//! What a message is.

use serde::{Deserialize, Serialize};

use super::MailError;
use crate::base::name::{name, random};
use crate::base::time::Time;
use crate::base::{MAX_BODY, text};
use crate::unit::{Party, UnitId};

const MAX_SUBJECT: usize = 1000;

name!(
    /// Milliseconds since 1970, a dash and a suffix. Ids sort by time as plain text.
    MessageId, "message id", "it looks like 1798217483830-412f09c47ad1",
    |text| text.split_once('-').is_some_and(|(millis, suffix)| {
        millis.len() == 13
            && millis.bytes().all(|byte| byte.is_ascii_digit())
            && (1..=32).contains(&suffix.len())
            && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
);

name!(
    /// A thread, a kind or a key: whatever the sender chose to call it.
    Label, "thread, kind or key", "use one line of 1 to 200 characters",
    |text| !text.trim().is_empty() && text.chars().count() <= 200 && !text.contains(text::is_active)
);

impl MessageId {
    /// The suffix starts with the microseconds, so that quick sends keep their order.
    fn at(time: Time) -> Self {
        let (millis, micros) = (time.millis().max(0), time.micros().rem_euclid(1000));
        Self(format!("{millis:013}-{micros:03}{:09x}", random() >> 28))
    }

    /// The thread that this message opens if it joins no other.
    pub fn as_thread(&self) -> Label {
        Label(self.0.clone())
    }

    pub(super) fn file_name(&self) -> String {
        format!("{self}.json")
    }

    pub(super) fn from_file_name(name: &str) -> Option<Self> {
        name.strip_suffix(".json")?.parse().ok()
    }
}

impl Label {
    /// The nearest valid label to any text.
    pub fn like(text: &str) -> Option<Self> {
        text.parse().or_else(|_| text::clip(text, 200).parse()).ok()
    }
}

/// One letter. It never changes once it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: MessageId,
    pub from: Party,
    /// The sender's name was given with `--from` by somebody else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub claimed: bool,
    pub to: Vec<Party>,
    pub subject: Option<String>,
    pub thread: Label,
    pub reply_to: Option<MessageId>,
    pub kind: Option<Label>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub requires_action: bool,
    /// A sender stores one message for each key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Label>,
    /// The team within which it was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    pub sent_at: Time,
    pub body: String,
}

/// What a sender chooses about a message, apart from who gets it.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub subject: Option<String>,
    pub body: String,
    pub thread: Option<Label>,
    pub reply_to: Option<MessageId>,
    pub kind: Option<Label>,
    pub requires_action: bool,
    pub key: Option<Label>,
}

impl Draft {
    /// Checks the draft against the limits, and gives it an id and a time.
    pub fn seal(self, from: Party, to: Vec<Party>) -> Result<Message, MailError> {
        if self.body.trim().is_empty() {
            return Err(MailError::EmptyBody);
        }
        if self.body.len() > MAX_BODY {
            return Err(MailError::BodyTooLarge);
        }
        if self.subject.as_ref().is_some_and(|subject| subject.chars().count() > MAX_SUBJECT) {
            return Err(MailError::SubjectTooLong(MAX_SUBJECT));
        }
        let sent_at = Time::now();
        let id = MessageId::at(sent_at);
        let Self { subject, body, thread, reply_to, kind, requires_action, key } = self;
        let thread = thread.unwrap_or_else(|| id.as_thread());
        let mask = |text: String| crate::base::secrets::mask_text(&text).into_owned();
        let (subject, body) = (subject.map(mask), mask(body));
        Ok(Message {
            id,
            from,
            claimed: false,
            to,
            subject,
            thread,
            reply_to,
            kind,
            requires_action,
            key,
            team: None,
            sent_at,
            body,
        })
    }
}

impl Message {
    /// Who asks what, in one line.
    pub fn as_question(&self) -> String {
        format!(
            "{} asks: {}",
            self.sender(),
            crate::base::text::clip(self.subject.as_ref().unwrap_or(&self.body), 200)
        )
    }

    /// Whether `unit` sent it or was sent it.
    pub fn involves(&self, unit: &UnitId) -> bool {
        self.from.id == *unit || self.to.iter().any(|party| party.id == *unit)
    }

    /// The sender, as a reader should see it.
    pub fn sender(&self) -> String {
        format!("{}{}", self.from.handle, if self.claimed { " (claimed)" } else { "" })
    }
}

#[cfg(test)]
impl Message {
    /// Message number `n` from `a` to the units named.
    pub fn numbered(n: usize, to: &[&str]) -> Self {
        let party = |name: &&str| Party { id: name.parse().unwrap(), handle: name.parse().unwrap() };
        let draft = Draft { body: format!("body {n}"), ..Draft::default() };
        let message = draft.seal(party(&"a"), to.iter().map(party).collect()).unwrap();
        let id = MessageId(format!("{n:013}-0"));
        Self { thread: id.as_thread(), id, ..message }
    }
}
