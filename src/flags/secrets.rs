//! Secrets that a change adds, in any of its commits. What is found is named, and never quoted.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::change::{Change, Side};
use super::suite::{self, Suite};
use super::{Detail, Flag};
use crate::base::name::digest;
use crate::base::pattern::Pattern;
use crate::base::secrets::{self, Shape};
use crate::git::Commit;

/// Stands for the path of a secret that is in no file.
const MESSAGE: &str = "a commit's message, author or file names";

/// Something in a file's bytes that looks like a secret.
pub(super) struct Key {
    pub shape: Shape,
    pub line: usize,
    pub text: String,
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
        change.replaced().flat_map(|side| side.keys.iter()).map(|key| key.text.as_str()).collect();
    known.extend(change.public.iter().map(String::as_str));
    let (mut leaks, mut files, mut named) = (Vec::new(), Vec::new(), HashSet::new());
    for (commit, side) in change.written().filter(|(_, side)| !old_blobs.contains(&side.entry.blob)) {
        let (path, before) = (side.path(), leaks.len());
        let leak = |shape, line| Leak { shape, path: path.to_owned(), line, commit: commit.cloned() };
        let is_for_show = suite.holds(path) || PROSE_PATH.is_in(path) || TEMPLATE_PATH.is_in(path);
        // Tests of TLS and of signing need a private key, which opens nothing. A vendor's token may be live.
        let is_harmless = |shape, key: &str| {
            (shape == Shape::PrivateKey && suite.holds(path))
                || (shape != Shape::Own && is_for_show && MADE_UP.is_in(key))
        };
        for Key { shape, line, text } in side.keys.iter() {
            if !is_harmless(*shape, text) && !known.contains(text.as_str()) {
                leaks.push(leak(*shape, Some(*line)));
            }
        }
        if leaks.len() == before
            && !old_paths.contains(path)
            && (is_secret_by_name(side, suite) || change.copies_a_secret_file(side))
            && !named.contains(path)
        {
            leaks.push(leak(Shape::File, None));
        }
        if leaks.len() > before {
            // An earlier version of a file says nothing new, unless it has another key.
            known.extend(side.keys.iter().map(|key| key.text.as_str()));
            named.insert(path);
            files.push(side.version());
        }
    }
    for (commit, key) in change.in_messages.iter().filter(|(_, key)| !change.public.contains(&key.text)) {
        leaks.push(Leak {
            shape: key.shape,
            path: MESSAGE.to_owned(),
            line: None,
            commit: Some(commit.clone()),
        });
        files.push((MESSAGE.to_owned(), digest(&key.text)));
    }
    leaks.truncate(super::MOST_NAMED);
    Flag::on(files, Detail::Secret { leaks })
}

/// The keys in `bytes`, which begin on line `first_line`.
pub(super) fn keys(bytes: &[u8], first_line: usize) -> Vec<Key> {
    let (mut keys, mut line, mut counted) = (Vec::new(), first_line, 0);
    for (shape, span) in secrets::find(bytes) {
        line += memchr::memchr_iter(b'\n', &bytes[counted..span.start]).count();
        counted = span.start;
        keys.push(Key { shape, line, text: String::from_utf8_lossy(&bytes[span]).replace("\r\n", "\n") });
    }
    keys
}

/// Whether a file of this name, with this text, holds settings that are private as a whole.
pub(super) fn is_private_file(path: &str, text: &[u8]) -> bool {
    SECRET_PATH.is_in(path)
        && !text.trim_ascii().is_empty()
        && !TEMPLATE_PATH.is_in(path)
        && !PUBLIC.is_in(text)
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
