//! The Council's decisions: its recorded words, valid once, for one action on one target.
//!
//! A [`Decision`] begins as a request or as a grant, and the [`rules`] say how it may change. The
//! [`Decisions`] store keeps them. The [`guard`] tells which of them a shell command would need, and
//! [`prompts`] keeps what a person said to an agent, so that a quote can be checked. A [`trespass`] is
//! what no decision allows.

mod deeds;
pub mod guard;
pub mod interview;
mod letter;
pub mod posture;
pub mod prompts;
pub mod rules;
mod store;
pub mod trespass;

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
pub use store::{DecisionError, Decisions};

use crate::base::name::{digest, is_plain, name, random, words};
use crate::base::text::clip;
use crate::base::time::Time;
use crate::git::Commit;
use crate::mail::Label;
use crate::unit::Party;

name!(
    /// `D-` and eight hex digits.
    DecisionId,
    "decision id",
    "it looks like D-4f09c47a",
    |text| is_plain(text, 40)
);

words! {
    /// What only the Council may allow. A ruling is its answer to a team's question, and `tool` is one call
    /// of an ACP agent's.
    Privilege {
        Merge = "merge",
        Verdict = "verdict",
        Publish = "publish",
        Rewrite = "rewrite",
        Settings = "settings",
        Delegate = "delegate",
        Mint = "mint",
        Ruling = "ruling",
        Tool = "tool",
    }
}

words! {
    /// Where a decision stands.
    State {
        Requested = "requested",
        Granted = "granted",
        Denied = "denied",
        Answered = "answered",
        Used = "used",
        Withdrawn = "withdrawn",
    }
}

/// What a decision is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub action: Privilege,
    pub target: String,
    pub revision: Option<String>,
    /// `main` in one repository is not `main` in another.
    pub repository: Option<PathBuf>,
}

/// What the Council said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Words {
    pub quote: String,
    #[serde(rename = "where")]
    pub place: String,
    pub recorded_by: Party,
    /// The prompt in which the hook saw the quote, if an agent recorded it.
    pub prompt: Option<prompts::Prompt>,
    pub at: Time,
}

/// A request to the Council, and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub id: DecisionId,
    pub scope: Scope,
    pub state: State,
    /// Who asked for it, and then who may use or relay it.
    pub holder: Party,
    pub question: Option<String>,
    /// For a merge, the branch that had the commit when it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub evidence: Option<String>,
    pub thread: Option<Label>,
    pub words: Option<Words>,
    /// The units who held it before, in order.
    pub relayed_by: Vec<Party>,
    /// The tool call that spent it, which a hook that is installed twice asks about twice.
    pub call: Option<String>,
    pub at: Time,
}

impl DecisionId {
    /// An id that follows from `key`, so that filing a request can be repeated.
    pub fn of(key: &str) -> Self {
        Self(format!("D-{}", &digest(key)[..8]))
    }

    /// What somebody typed, in any letter case.
    pub fn typed(text: &str) -> Option<Self> {
        format!("D-{}", text.to_lowercase().strip_prefix("d-")?).parse().ok()
    }
}

impl Words {
    /// Words that are being recorded now.
    pub fn new(quote: &str, place: &str, recorded_by: Party) -> Self {
        Self { quote: quote.to_owned(), place: place.to_owned(), recorded_by, prompt: None, at: Time::now() }
    }
}

impl Scope {
    /// A scope at any revision, in any repository.
    pub fn new(action: Privilege, target: impl ToString) -> Self {
        Self {
            action,
            target: crate::base::secrets::mask_text(&target.to_string()).into_owned(),
            revision: None,
            repository: None,
        }
    }

    /// Whether a decision with this scope allows `wanted`. One that names no revision allows any.
    pub fn covers(&self, wanted: &Scope) -> bool {
        let elsewhere = self.repository.as_ref().zip(wanted.repository.as_ref()).is_some_and(|(a, b)| a != b);
        (self.action, &self.target) == (wanted.action, &wanted.target)
            && (self.revision.is_none() || self.revision == wanted.revision)
            && !elsewhere
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = clip(&self.target, 200);
        let revision = self.revision.as_ref().map(|revision| match revision.parse::<Commit>() {
            Ok(commit) => commit.short().to_owned(),
            Err(_) => clip(revision, 200),
        });
        match (self.action, revision) {
            (Privilege::Merge, Some(commit)) => write!(f, "merge {commit} into {target}"),
            (Privilege::Merge, None) => write!(f, "merge any commit into {target}"),
            (Privilege::Settings, Some(value)) => write!(f, "set {target} to {value}"),
            (Privilege::Settings, None) => write!(f, "change settings: {target}"),
            (Privilege::Mint, _) => write!(f, "create the shared inbox {target}"),
            (Privilege::Ruling, _) => write!(f, "rule on {target}"),
            (Privilege::Verdict, _) => write!(f, "give a verdict in a person's name: {target}"),
            (Privilege::Tool, _) => write!(f, "use a tool: {target}"),
            (action, None) => write!(f, "{action} {target}"),
            (action, Some(revision)) => write!(f, "{action} {target} ({revision})"),
        }
    }
}

impl Decision {
    /// A request by `holder`.
    pub fn new(scope: Scope, holder: Party) -> Self {
        Self {
            id: DecisionId::of(&random().to_string()),
            scope,
            state: State::Requested,
            holder,
            question: None,
            branch: None,
            evidence: None,
            thread: None,
            words: None,
            relayed_by: Vec::new(),
            call: None,
            at: Time::now(),
        }
    }

    /// What the Council is being asked.
    pub fn asks(&self) -> String {
        let (holder, scope) = (&self.holder.handle, &self.scope);
        match (&self.question, self.branch.as_ref().zip(scope.revision.as_ref())) {
            (Some(question), _) => question.clone(),
            (None, Some((branch, commit))) => {
                format!("{holder} wants to merge {branch} ({commit:.12}) into {}.", scope.target)
            }
            (None, None) => format!("{holder} wants to {scope}."),
        }
    }

    /// The question and the command that answers it, for a notification.
    pub fn notice(&self) -> String {
        format!("{}\n  fleet decide {} --approve | --deny | --answer TEXT\n", self.asks(), self.id)
    }
}
