//! Reading the findings that a reviewer has written.

use serde_yaml::Value;

use crate::base::yaml::{self, Fields};
use crate::team::findings::{Citation, Finding};

/// Each is compared with every earlier one of its task.
const MAX_FINDINGS: usize = 200;

const MAX_CHARS: usize = 4000;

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
