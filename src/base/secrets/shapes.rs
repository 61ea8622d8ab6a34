//! What the vendors' keys and tokens look like.

use std::ops::Range;

use memchr::memmem;

use crate::base::name::words;
use crate::base::pattern::Pattern;

words! {
    /// What a secret looks like.
    Shape {
        File = "file of secrets",
        PrivateKey = "private key",
        Aws = "AWS key",
        GitHub = "GitHub token",
        GitLab = "GitLab token",
        Slack = "Slack token",
        Stripe = "Stripe key",
        Google = "Google key",
        Model = "model vendor's key",
        Registry = "package registry's token",
        Own = "value of one of your own secrets",
    }
}

/// The start of the one shape that spans lines.
pub(super) const KEY_BEGINS: &str = "-----BEGIN ";

/// Every secret has at least this many bytes after its marker, and no space among them.
const SHORTEST: usize = 10;

/// Each shape, the markers of which one must be there, and its pattern. A pattern is slow to compile, and mail and
/// the hook pass through here, so it is tried only after a marker.
static SHAPES: [(Shape, &[&str], Pattern); 9] = [
    (
        Shape::PrivateKey,
        &[KEY_BEGINS],
        Pattern::new(concat!(
            r#"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\\[rn]|[\s"',+])*[\w+/=:-]{4,}"#,
            r#"(?:(?:\\[rn]|[\s"',+])+[\w+/=]{16,})*"#,
            r#"(?:(?:(?:\\[rn]|[\s"',+])+[\w+/=]*){1,3}-----END [A-Z ]*-----)?"#,
        )),
    ),
    (
        Shape::Aws,
        &["AKIA", "ASIA", "aws_secret_", "AWS_SECRET_"],
        Pattern::new(concat!(
            r"(?:\b|\\[nrt]|\dm)((?:AKIA|ASIA)[A-Z0-9]{16})\b|",
            r#"(?i:aws_secret_access_key)\\?["']?\s*[=:]\s*\\?["']?([A-Za-z0-9/+]{40})\b"#,
        )),
    ),
    (
        Shape::GitHub,
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        Pattern::new(r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}"),
    ),
    (Shape::GitLab, &["glpat-"], Pattern::new(r"glpat-[\w-]{20,}")),
    (
        Shape::Slack,
        &["xox", "hooks.slack."],
        Pattern::new(r"xox[abeprs]-\d+-[\w-]{10,}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}"),
    ),
    (
        Shape::Stripe,
        &["sk_live_", "rk_live_"],
        Pattern::new(r"(?:\b|\\[nrt]|\dm)([sr]k_live_[A-Za-z0-9]{20,})"),
    ),
    (Shape::Google, &["AIza"], Pattern::new(r"(?:\b|\\[nrt]|\dm)(AIza[\w-]{35})")),
    (
        Shape::Model,
        &["sk-", "hf_"],
        Pattern::new(
            r"(?:\b|\\[nrt]|\dm)(sk-(?:ant|proj|svcacct|or)-[\w-]{30,}|sk-[A-Za-z0-9]{40,}|hf_[A-Za-z]{34}\b)",
        ),
    ),
    (
        Shape::Registry,
        &["npm_", "pypi-AgE"],
        Pattern::new(r"(?:\b|\\[nrt]|\dm)(npm_[A-Za-z0-9]{36})\b|pypi-AgE[\w-]{50,}"),
    ),
];

/// What each secret of a known shape begins with.
pub(super) fn markers() -> impl Iterator<Item = &'static str> {
    SHAPES.iter().flat_map(|(_, markers, _)| markers.iter().copied())
}

pub(super) fn find(text: &[u8]) -> Vec<(Shape, Range<usize>)> {
    let is_there = |marker: &&str| {
        let goes_on = |at: usize| {
            let rest = text.get(at + marker.len()..at + marker.len() + SHORTEST);
            // `task-` is the one common word that ends in a marker.
            rest.is_some_and(|rest| !rest.iter().any(u8::is_ascii_whitespace))
                && !text[..at + marker.len()].ends_with(b"task-")
        };
        memmem::find_iter(text, marker).any(|at| *marker == KEY_BEGINS || goes_on(at))
    };
    let suspected = SHAPES.iter().filter(|(_, markers, _)| markers.iter().any(is_there));
    suspected.flat_map(|(shape, _, pattern)| pattern.spans(text).map(|span| (*shape, span))).collect()
}
