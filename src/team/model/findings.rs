//! What a reviewer found, as written in a file and as it stands once its evidence has been looked up.

use serde::{Deserialize, Serialize};
use serde_yaml::Value;

use crate::base::name::words;
use crate::base::yaml;
use crate::base::yaml::Fields;

/// Each is compared with every earlier one of its task.
const MAX_FINDINGS: usize = 200;
const MAX_CHARS: usize = 4000;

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
    /// The same, in the commit that the change was built on.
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

impl std::fmt::Display for Citation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Receipt(place) | Self::At(place) | Self::File(place) => f.write_str(place),
            Self::Deleted(place) => write!(f, "deleted from {place}"),
            Self::Flag(number) => write!(f, "flag {number}"),
        }
    }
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

/// Reads a findings file: a list, one finding alone, or either under the key `findings`.
pub fn parse(text: &str) -> Result<Vec<Finding>, String> {
    let mut document = yaml::parse(text)?;
    if let Ok(mut wrapped) = Fields::of(document.clone(), &["findings"]) {
        document = wrapped.take("findings");
    }
    let items = yaml::items(document);
    let read = |(item, number)| one(item).map_err(|cause| format!("finding {number}: {cause}"));
    let findings = items.into_iter().zip(1..).map(read).collect::<Result<Vec<_>, _>>()?;
    within_limits(findings.iter()).map(|()| findings)
}

/// Says which limit `findings` are over, if any.
pub fn within_limits<'f>(findings: impl ExactSizeIterator<Item = &'f Finding>) -> Result<(), String> {
    if findings.len() > MAX_FINDINGS {
        return Err(format!("it has {} findings, and the limit is {MAX_FINDINGS}", findings.len()));
    }
    let length =
        |each: &Finding| each.avoid.iter().chain([&each.finding]).flat_map(|text| text.chars()).count();
    match findings.zip(1..).find(|(finding, _)| length(finding) > MAX_CHARS) {
        Some((_, number)) => Err(format!("finding {number}: it is over the limit of {MAX_CHARS} characters")),
        None => Ok(()),
    }
}

fn one(value: Value) -> Result<Finding, String> {
    let mut fields = Fields::of(value, &["finding", "severity", "origin", "evidence", "avoid", "contract"])?;
    let (finding, avoid) = (fields.text("finding")?.ok_or("\"finding\" is missing")?, fields.text("avoid")?);
    Ok(Finding {
        finding,
        severity: fields.word("severity")?.ok_or("\"severity\" is missing")?,
        origin: fields.word("origin")?,
        contract: fields.number("contract")?,
        avoid,
        citation: yaml::items(fields.take("evidence"))
            .into_iter()
            .next()
            .map(citation)
            .transpose()?
            .flatten(),
        evidence: None,
        downgraded: None,
    })
}

/// Words in place of a citation are no evidence, but no reason to refuse the file either.
fn citation(value: Value) -> Result<Option<Citation>, String> {
    if !value.is_mapping() {
        return Ok(None);
    }
    let mut fields = Fields::of(value, &["receipt", "at", "deleted", "flag", "file"])
        .map_err(|cause| format!("evidence: {cause}"))?;
    Ok(fields
        .text("receipt")?
        .map(Citation::Receipt)
        .or(fields.text("at")?.map(Citation::At))
        .or(fields.text("deleted")?.map(Citation::Deleted))
        .or(fields.text("flag")?.map(Citation::Flag))
        .or(fields.text("file")?.map(Citation::File)))
}
