//! Secrets that a change adds, in any of its commits. What is found is named, and never quoted.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::change::{Change, Side};
use super::pattern::Pattern;
use super::suite::{self, Suite};
use super::{Detail, Flag};
use crate::base::name::words;
use crate::git::Commit;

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
    }
}

/// One secret, in one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leak {
    pub shape: Shape,
    pub path: String,
    pub line: Option<usize>,
    /// The commit that holds it, if the last one no longer does.
    pub commit: Option<Commit>,
}

static KEYS: [(Shape, Pattern); 9] = [
    (
        Shape::PrivateKey,
        Pattern::new(r#"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\\[rn]|[\s"',+])*[\w+/=:-]{4,}"#),
    ),
    (
        Shape::Aws,
        Pattern::new(
            r#"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|(?i:aws_secret_access_key)["']?\s*[=:]\s*["']?[A-Za-z0-9/+]{40}\b"#,
        ),
    ),
    (Shape::GitHub, Pattern::new(r"\bgh[pousr]_[A-Za-z0-9]{36,}|\bgithub_pat_\w{50,}")),
    (Shape::GitLab, Pattern::new(r"\bglpat-[\w-]{20,}")),
    (
        Shape::Slack,
        Pattern::new(r"\bxox[abeprs]-\d+-[\w-]{10,}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}"),
    ),
    (Shape::Stripe, Pattern::new(r"\b[sr]k_live_[A-Za-z0-9]{20,}")),
    (Shape::Google, Pattern::new(r"\bAIza[\w-]{35}")),
    (
        Shape::Model,
        Pattern::new(r"\bsk-(?:ant|proj|svcacct|or)-[\w-]{30,}|\bsk-[A-Za-z0-9]{40,}|\bhf_[A-Za-z]{34}\b"),
    ),
    (Shape::Registry, Pattern::new(r"\bnpm_[A-Za-z0-9]{36}\b|\bpypi-AgE[\w-]{50,}")),
];

static SECRET_PATH: Pattern = Pattern::new(
    r"(?i)(?:^|/)(?:\.env(?:\.[\w.-]+)?|id_(?:rsa|dsa|ecdsa|ed25519)|\.(?:netrc|pgpass|htpasswd|pypirc|git-credentials)|\.aws/credentials|\.?credentials\.json)$|\.(?:env|pem|key|p12|pfx|jks|keystore|tfstate)$",
);

static TEMPLATE_PATH: Pattern = Pattern::new(
    r"(?i)[./_-](?:example|sample|template|dist|defaults?|test)(?:\.\w+)?$|^(?:example|sample|test)\.",
);

static PROSE_PATH: Pattern = Pattern::new(r"(?i)\.(?:mdx?|rst|adoc)$|(?:^|/)(?:docs?|examples?)/");

static MADE_UP: Pattern =
    Pattern::new(r"(?i)example|fake|dummy|sample|test|placeholder|xxxx|0000|aaaa|1234|abcd");

static PUBLIC: Pattern = Pattern::new(r"-----BEGIN (?:CERTIFICATE|[A-Z ]*PUBLIC KEY)");

pub(super) fn flag(change: &Change, suite: &Suite) -> Option<Flag> {
    let old_paths: HashSet<&str> = change.replaced().map(Side::path).collect();
    let old_blobs: HashSet<_> = change.replaced().map(|side| &side.entry.blob).collect();
    let mut known: HashSet<&str> =
        change.replaced().flat_map(|side| keys(&side.text)).map(|(_, _, key)| key).collect();
    let (mut leaks, mut files, mut named) = (Vec::new(), Vec::new(), HashSet::new());
    for (commit, side) in change.written().filter(|(_, side)| !old_blobs.contains(&side.entry.blob)) {
        let (path, before) = (side.path(), leaks.len());
        let leak = |shape, line| Leak { shape, path: path.to_owned(), line, commit: commit.cloned() };
        let is_for_show = suite.holds(path) || PROSE_PATH.is_in(path) || TEMPLATE_PATH.is_in(path);
        // Tests of TLS and of signing need a private key, which opens nothing. A vendor's token may be live.
        let is_harmless = |shape, key: &str| {
            (shape == Shape::PrivateKey && suite.holds(path)) || (is_for_show && MADE_UP.is_in(key))
        };
        for (shape, at, key) in keys(&side.text) {
            if !is_harmless(shape, key) && !known.contains(key) {
                leaks.push(leak(shape, Some(1 + side.text[..at].matches('\n').count())));
            }
        }
        if leaks.len() == before
            && !old_paths.contains(path)
            && is_secret_by_name(side, suite)
            && !named.contains(path)
        {
            leaks.push(leak(Shape::File, None));
        }
        if leaks.len() > before {
            // An earlier version of a file says nothing new, unless it has another key.
            known.extend(keys(&side.text).map(|(_, _, key)| key));
            named.insert(path);
            files.push(side.version());
        }
    }
    leaks.truncate(super::MOST_NAMED);
    Flag::on(files, Detail::Secret { leaks })
}

fn keys(text: &str) -> impl Iterator<Item = (Shape, usize, &str)> {
    KEYS.iter().flat_map(move |(shape, pattern)| {
        pattern.spans(text.as_bytes()).filter_map(move |span| Some((*shape, span.start, text.get(span)?)))
    })
}

fn is_secret_by_name(side: &Side, suite: &Suite) -> bool {
    let path = side.path();
    let is_test_key = suite::is_fixture(path) || (suite.holds(path) && !path.ends_with(".env"));
    SECRET_PATH.is_in(path)
        && side.size > 0
        && !TEMPLATE_PATH.is_in(path)
        && !is_test_key
        && !PUBLIC.is_in(&*side.text)
}
