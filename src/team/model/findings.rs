//! What a reviewer found, and the evidence for it.

use serde::{Deserialize, Serialize};

use crate::base::name::words;

words! {
    /// How much it matters.
    Severity { Error = "error", Warning = "warning", Suggestion = "suggestion", Attestation = "attestation" }
}

words! {
    /// Where the fault lies, which decides who hears of it.
    Origin { Intent = "intent", Spec = "spec", Code = "code", Defer = "defer" }
}

/// Where a reviewer says the evidence is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Citation {
    Receipt(String),
    /// `path:10-14`, in the pinned commit.
    At(String),
    /// `path:10-14`, in the commit that the change was built on.
    Deleted(String),
    /// The number of one of the submission's flags.
    Flag(String),
    File(String),
}

/// What `legion` itself found there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub excerpt: String,
    pub hash: String,
}

/// One thing that a reviewer or a tester has found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub finding: String,
    pub severity: Severity,
    pub origin: Option<Origin>,
    pub avoid: Option<String>,
    /// The number of the contract that it says is broken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract: Option<usize>,
    pub citation: Option<Citation>,
    pub evidence: Option<Evidence>,
    /// Why there is no evidence, if it claimed to be an error or a warning.
    pub downgraded: Option<String>,
}

impl Finding {
    /// Whether it is an error or a warning.
    pub fn is_fault(&self) -> bool {
        matches!(self.severity, Severity::Error | Severity::Warning)
    }

    /// Whether it counts against the task. A deferred one blocks nothing.
    pub fn counts(&self) -> bool {
        self.is_fault() && self.origin != Some(Origin::Defer)
    }
}
