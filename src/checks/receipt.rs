//! What a receipt is, and where receipts are kept.
//!
//! ```text
//! receipts/<id>.json, receipts/<id>.log, receipts/<id>.tests
//! index/receipts/<hash of worktree, content and command> -> <id>
//! index/receipts/<hash of worktree, and perhaps command> -> <id of the newest>
//! ```

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ruling::{Ruling, TestSummary};
use super::{CheckError, excerpt};
use crate::base::name::{digest, is_plain, name, random};
use crate::base::secrets::mask_text;
use crate::base::shell::{Call, Script};
use crate::base::time::Time;
use crate::git::{Commit, Content};
use crate::hub::index::Pointer;
use crate::hub::{Hub, HubError, IoContext, durable, files};
use crate::results::{Gap, Tests};
use crate::unit::Party;

name!(
    /// `R-`, the time and a random suffix. Ids sort by time.
    ReceiptId, "receipt id", "it looks like R-19b56c0e3a1-4f09c4",
    |text| is_plain(text, 40)
);

impl ReceiptId {
    pub(super) fn at(time: Time) -> Self {
        Self(format!("R-{:011x}-{:06x}", time.millis(), random() >> 40))
    }
}

/// The record of one run of one command, on one content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub id: ReceiptId,
    /// With its secrets masked.
    pub command: String,
    /// If it had any, a hash of the command as it was run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command_hash: Option<String>,
    pub ending: Ending,
    pub duration_ms: u64,
    /// For a slot, before that.
    #[serde(default)]
    pub waited_ms: u64,
    pub unit: Option<Party>,
    pub worktree: PathBuf,
    /// Where in it the command started, if not at the top.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    pub commit: Option<Commit>,
    /// What the worktree held when the command started.
    pub content: Content,
    /// The files that were different when it ended.
    pub changed: Vec<String>,
    /// The content, in the form that a hook can compute.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<u64>,
    pub log_hash: String,
    pub at: Time,
    /// If its test runners gave any results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestSummary>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ruling: Option<Ruling>,
}

/// How a command came to an end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    Exited(i32),
    Killed(i32),
    TimedOut,
    NotStarted,
}

impl Ending {
    /// How it went, to follow a command that `changed` these files.
    pub fn outcome(self, changed: &[String]) -> String {
        match self {
            Self::Exited(0) if changed.is_empty() => "passed".to_owned(),
            Self::Exited(0) => format!("changed files: {}", crate::base::text::some(changed, 10)),
            Self::Exited(code) => format!("failed with exit code {code}"),
            Self::Killed(signal) => format!("was killed by signal {signal}"),
            Self::TimedOut => "timed out".to_owned(),
            Self::NotStarted => "could not start".to_owned(),
        }
    }

    /// As [`Ending::outcome`], where there may be a ruling.
    pub fn judged(self, ruling: Option<&Ruling>, changed: &[String]) -> String {
        match ruling {
            Some(ruling) if ruling.lets_pass() && !changed.is_empty() => Self::Exited(0).outcome(changed),
            Some(ruling) => ruling.outcome(),
            None => self.outcome(changed),
        }
    }

    /// The exit code, as a shell or `timeout` would give it.
    pub fn code(self) -> i32 {
        match self {
            Self::Exited(code) => code,
            Self::Killed(signal) => 128 + signal,
            Self::TimedOut => 124,
            Self::NotStarted => 127,
        }
    }
}

impl Receipt {
    /// Whether it was `check` that ran.
    pub fn is_of(&self, check: &str) -> bool {
        is_record_of(&self.command, self.command_hash.as_deref(), check)
    }

    /// A command that changed files proves nothing about either their old content or their new.
    pub fn passed(&self) -> bool {
        self.code() == 0 && self.changed.is_empty()
    }

    /// Its exit code, once its tests have been judged.
    pub fn code(&self) -> i32 {
        match &self.ruling {
            Some(ruling) if ruling.lets_pass() => 0,
            Some(_) => self.ending.code().max(1),
            None => self.ending.code(),
        }
    }

    /// How it went, to follow the command.
    pub fn outcome(&self) -> String {
        let outcome = self.ending.judged(self.ruling.as_ref(), &self.changed);
        match &self.tests {
            Some(tests) if self.passed() && self.ruling == Some(Ruling::Excused) => {
                format!("{outcome} ({})", tests.excuses())
            }
            _ => outcome,
        }
    }
}

/// Whether a receipt with this command, and this hash if that was masked, is one of `check`.
pub fn is_record_of(command: &str, hash: Option<&str>, check: &str) -> bool {
    hash.map_or_else(|| same_check(command, check), |hash| hash == hash_of(check))
}

pub(super) fn hash_of(command: &str) -> String {
    digest(format!("{:?}", words(command)))
}

/// Whether two commands have the same words. Quoting counts wherever it could change the meaning.
fn same_check(a: &str, b: &str) -> bool {
    words(a) == words(b)
}

/// Whether `command` plainly exits 0 whatever the worktree holds, as `true` and `make || true` do.
pub fn cannot_fail(command: &str) -> bool {
    let is_idle = |text: &str| {
        let Script { calls, intricate, .. } = Script::read(text);
        let does_nothing = |call: &Call| match call.program.as_str() {
            "exit" => call.args == ["0"],
            program => ["true", ":", "echo", "printf", "pwd", "sleep", "date"].contains(&program),
        };
        // A path, or a wrapper such as `sh -c`, is all that makes one plain call intricate.
        let is_plain =
            !intricate || (calls.len() == 1 && !text.contains(['[', '(', '$', '!', '&', '<', '>']));
        is_plain && !calls.is_empty() && calls.iter().all(does_nothing)
    };
    let command = command.trim().trim_end_matches(';');
    // Any part that fails ends a check, unless an `||` catches it.
    let is_caught = |(before, last): (&str, &str)| {
        let may_end_early = Script::read(before).calls.iter().any(|call| call.program == "exit");
        !may_end_early && !before.contains([';', '\n']) && shlex::split(before).is_some() && is_idle(last)
    };
    is_idle(command) || command.rsplit_once("||").is_some_and(is_caught)
}

fn words(command: &str) -> Vec<String> {
    let plain =
        !command.contains(|c| "|&;<>()$`\\*?[]#~{}\n".contains(c)) && !command.trim_start().starts_with('!');
    match shlex::split(command) {
        Some(words) if plain => words,
        _ => vec![String::new(), command.trim().to_owned()],
    }
}

/// The receipts of a hub, each with its log.
#[derive(Clone, Copy)]
pub struct Receipts<'h>(&'h Hub);

impl<'h> Receipts<'h> {
    /// The receipts of `hub`.
    pub fn of(hub: &'h Hub) -> Self {
        Self(hub)
    }

    /// Where the output of that run is.
    pub fn log_file(&self, id: &ReceiptId) -> PathBuf {
        self.0.path("receipts").join(format!("{id}.log"))
    }

    /// The receipt, if there is one of that id.
    pub fn get(&self, id: &ReceiptId) -> Result<Option<Receipt>, HubError> {
        files::read_json(&self.log_file(id).with_extension("json"))
    }

    /// The receipt with an id that somebody gave.
    pub fn require(&self, id: &ReceiptId) -> Result<Receipt, CheckError> {
        self.get(id)?.ok_or_else(|| CheckError::Unknown(id.clone()))
    }

    /// The receipt's log, if it is still the one that was hashed.
    pub fn log(&self, receipt: &Receipt) -> Result<String, HubError> {
        let path = self.log_file(&receipt.id);
        let bytes = std::fs::read(&path).at("read", &path)?;
        if digest(&bytes) != receipt.log_hash {
            return Err(HubError::damaged(&path, "it does not match its receipt's hash"));
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The result of each of its tests. One that came from another machine has only its failures.
    pub fn tests(&self, receipt: &Receipt) -> Result<Tests, HubError> {
        let Some(summary) = &receipt.tests else { return Ok(Tests::default()) };
        let path = self.log_file(&receipt.id).with_extension("tests");
        let bytes = std::fs::read(&path).at("read", &path)?;
        if digest(&bytes) != summary.hash {
            return Err(HubError::damaged(&path, "it does not match its receipt's hash"));
        }
        serde_json::from_slice(&bytes).map_err(|cause| HubError::damaged(&path, cause))
    }

    /// What is worth reading of a receipt that has failed: its failing tests, or else the failing part of its log.
    pub fn failure(&self, receipt: &Receipt) -> Result<String, HubError> {
        let failing = receipt.tests.as_ref().map(TestSummary::failing).unwrap_or_default();
        let gap = receipt.tests.as_ref().and_then(|tests| tests.gap.as_ref());
        let is_all =
            !failing.is_empty() && !matches!(gap, Some(Gap::NotLoaded { .. } | Gap::Unreadable { .. }));
        let log = if is_all { String::new() } else { excerpt(&self.log(receipt)?) };
        let unread =
            gap.filter(|gap| matches!(gap, Gap::Unreadable { .. })).map(|gap| format!("note: {gap}"));
        let parts = [failing, log, unread.unwrap_or_default()];
        Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"))
    }

    /// Every receipt, the newest first, read as it is asked for.
    pub fn newest(&self) -> Result<impl Iterator<Item = Receipt>, HubError> {
        let names = files::names(&self.0.path("receipts"))?;
        let mut ids: Vec<ReceiptId> =
            names.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok()).collect();
        ids.sort();
        Ok(ids.into_iter().rev().filter_map(|id| self.0.ok_or_warn(self.get(&id))?))
    }

    pub(super) fn latest(
        &self,
        worktree: &Path,
        folder: &Path,
        check: &str,
        content: &Content,
    ) -> Result<Option<Receipt>, HubError> {
        let found = self
            .pointer(worktree, folder, check, content)
            .get()
            .map(|id| self.get(&id))
            .transpose()?
            .flatten();
        Ok(found.filter(|receipt| receipt.content == *content && receipt.is_of(check)))
    }

    /// The newest receipt from `worktree` for each of `checks`, and then its newest of all.
    pub fn recent(&self, worktree: &Path, checks: &[String]) -> Vec<Receipt> {
        let pointers = checks.iter().map(|check| Some(check.as_str())).chain([None]);
        pointers.filter_map(|check| self.get(&self.newest_in(worktree, check).get()?).ok()?).collect()
    }

    pub(super) fn store(&self, receipt: &Receipt, log: &[u8], tests: Option<&[u8]>) -> Result<(), HubError> {
        self.0.create()?;
        if let Some(tests) = tests {
            self.0.stage(tests)?.publish(&self.log_file(&receipt.id).with_extension("tests"))?;
        }
        self.enter(receipt)?;
        self.import(receipt, log)
    }

    /// Keeps one that was made on another machine. It can be read here, and stands for no worktree of ours.
    pub fn import(&self, receipt: &Receipt, log: &[u8]) -> Result<(), HubError> {
        let file = self.log_file(&receipt.id);
        self.0.stage(log)?.publish(&file)?;
        self.0.stage(&durable::to_json(receipt)?)?.publish(&file.with_extension("json")).map(drop)
    }

    /// Points each check at its newest receipt.
    pub fn reindex(&self) -> Result<(), HubError> {
        let all: Vec<Receipt> = self.newest()?.collect();
        for receipt in all.iter().rev() {
            self.enter(receipt)?;
        }
        Ok(())
    }

    /// Removes it for good. The record goes last, so that a second try still finds the rest.
    pub fn remove(&self, receipt: &Receipt) -> Result<(), HubError> {
        for pointer in self.pointers(receipt).iter() {
            pointer.clear(receipt.id.as_str())?;
        }
        let log = self.log_file(&receipt.id);
        files::remove(&log)?;
        files::remove(&log.with_extension("tests"))?;
        files::remove(&log.with_extension("json")).map(drop)
    }

    fn enter(&self, receipt: &Receipt) -> Result<(), HubError> {
        for pointer in self.pointers(receipt).iter() {
            pointer.put(receipt.id.as_str())?;
        }
        Ok(())
    }

    fn pointers(&self, Receipt { worktree, folder, command, content, .. }: &Receipt) -> [Pointer; 3] {
        [
            self.newest_in(worktree, Some(command)),
            self.newest_in(worktree, None),
            self.pointer(worktree, &folder.clone().unwrap_or_default(), command, content),
        ]
    }

    fn newest_in(&self, worktree: &Path, check: Option<&str>) -> Pointer {
        self.0.pointer("receipts", &format!("{worktree:?} {:?}", check.map(|check| words(&mask_text(check)))))
    }

    fn pointer(&self, worktree: &Path, folder: &Path, check: &str, content: &Content) -> Pointer {
        let dir = worktree.join(folder).components().collect::<PathBuf>();
        self.0.pointer("receipts", &format!("{dir:?} {content} {:?}", words(&mask_text(check))))
    }
}

#[cfg(test)]
mod tests {
    use super::{cannot_fail, same_check};

    #[test]
    fn a_command_that_cannot_fail_is_known_by_its_words() {
        for idle in ["true", "/bin/true", ":", "sh -c true", "echo ok && exit 0", "make || true;"] {
            assert!(cannot_fail(idle), "{idle}");
        }
        for check in [
            "make",
            "make && echo ok",
            "[ -e x ] && echo ok",
            "echo 1 | grep 2",
            "exit 1",
            "make; echo ok",
            "make; make lint || true",
            "make || exit 1; true",
            "python3 -c 'f(); true'",
        ] {
            assert!(!cannot_fail(check), "{check}");
        }
    }

    #[test]
    fn spacing_and_harmless_quotes_do_not_matter_but_meaning_does() {
        assert!(same_check("cargo  test 'a b' --x=1", " cargo test \"a b\" '--x=1'"));
        assert!(!same_check("true && false", "true '&&' false"));
        assert!(!same_check("cargo test", "cargo test || true"));
        assert!(!same_check("cargo test", "'cargo test'"));
    }
}
