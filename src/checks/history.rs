//! What is remembered of one repository's tests.
//!
//! ```text
//! flaky/<hash of repository>/<hash of test>.json
//! index/baselines/<hash of content, folder and check> -> <receipt that says how each test goes on that content>
//! index/failures/<the same>                           -> <receipt in which a test failed there with no excuse>
//! index/tested/<hash of repository, folder and check> -> <a receipt of it that has tests>
//! index/litter/<the same>                             -> <a receipt in which it left files on a run's target>
//! ```

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::receipt::hash_of;
use super::{Receipt, Receipts};
use crate::base::name::digest;
use crate::base::time::Time;
use crate::git::Content;
use crate::hub::index::Pointer;
use crate::hub::{Hub, HubError, files};
use crate::results::{TestId, Tests};

/// A test that has not been seen to flake for so long has probably been fixed.
const FLAKE_LIFE: Duration = Duration::from_secs(30 * 86_400);
/// What a test does may change with the machine, so an older receipt is not relied on.
const BASELINE_LIFE: Duration = Duration::from_secs(86_400);

/// A test that has both passed and failed on one content.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Flake {
    pub test: TestId,
    pub content: Content,
    /// Whether that was the target's. Until then the test gets no benefit of the doubt.
    pub on_target: bool,
    pub at: Time,
}

/// The tests of the checks that start in one folder of one repository.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub hub: &'a Hub,
    pub repository: &'a Path,
    pub folder: &'a Path,
}

impl History<'_> {
    /// How each test of `check` goes on `content`, if that is known. A check that gives no results has none.
    pub fn baseline(&self, check: &str, content: &Content) -> Option<Tests> {
        let receipt = self.receipt(&self.on("baselines", check, content))?;
        let is_recent = receipt.at.age(Time::now()) < BASELINE_LIFE;
        is_recent.then(|| Receipts::of(self.hub).tests(&receipt).ok())?
    }

    /// How long `check` took to give its [`History::baseline`].
    pub fn duration(&self, check: &str, content: &Content) -> Option<Duration> {
        Some(Duration::from_millis(self.receipt(&self.on("baselines", check, content))?.duration_ms))
    }

    /// The tests of `checks` that fail on `content`, if that is known.
    pub fn failing(&self, checks: &[String], content: &Content) -> Option<Vec<TestId>> {
        let mut failing = Vec::new();
        for check in checks.iter().filter(|check| self.has_tests(check)) {
            let receipt = self.receipt(&self.on("baselines", check, content))?;
            failing.extend(Receipts::of(self.hub).tests(&receipt).ok()?.failed());
        }
        Some(failing)
    }

    /// The tests of `check` that have failed on `content`, and have yet to be excused.
    pub(super) fn failures(&self, check: &str, content: &Content) -> Vec<TestId> {
        let summary = self.receipt(&self.on("failures", check, content)).and_then(|receipt| receipt.tests);
        summary
            .iter()
            .flat_map(|summary| summary.with_excuse(None))
            .map(|failure| failure.test.clone())
            .collect()
    }

    /// Whether `check` has ever given results here.
    pub fn has_tests(&self, check: &str) -> bool {
        self.tested(check).written().is_some()
    }

    /// The files that `check` has been seen to leave on a run's target.
    pub(super) fn litter(&self, check: &str) -> Vec<String> {
        self.receipt(&self.hub.pointer("litter", &self.key(check)))
            .map_or_else(Vec::new, |receipt| receipt.changed)
    }

    /// Takes the files that `receipt` has changed for the [`History::litter`] of `check`.
    pub(super) fn note_litter(&self, check: &str, receipt: &Receipt) -> Result<(), HubError> {
        self.hub.pointer("litter", &self.key(check)).put(receipt.id.as_str())
    }

    /// Takes note of a receipt of `check` that has just been stored.
    pub(super) fn note(&self, check: &str, receipt: &Receipt) -> Result<(), HubError> {
        let Some(tests) = &receipt.tests else { return Ok(()) };
        if tests.ran() > 0 && !self.has_tests(check) {
            self.tested(check).put(receipt.id.as_str())?;
        }
        if !tests.with_excuse(None).is_empty() {
            self.on("failures", check, &receipt.content).put(receipt.id.as_str())?;
        }
        Ok(())
    }

    /// Has `receipt`, with which `check` has been judged to pass, stand for its content.
    pub(super) fn settle(&self, check: &str, receipt: &Receipt) -> Result<(), HubError> {
        if self.has_tests(check) {
            self.on("baselines", check, &receipt.content).put(receipt.id.as_str())
        } else {
            Ok(())
        }
    }

    /// Takes note that the [`History::failures`] have all been excused.
    pub(super) fn clear_failures(&self, check: &str, content: &Content) -> Result<(), HubError> {
        let failures = self.on("failures", check, content);
        failures.get::<String>().map_or(Ok(()), |id| failures.clear(&id))
    }

    /// The repository's flaky tests, by name.
    pub fn flakes(&self) -> Vec<Flake> {
        let names = self.hub.ok_or_warn(files::names(&self.flaky())).unwrap_or_default();
        let read =
            |name: &String| self.hub.ok_or_warn(files::read_json::<Flake>(&self.flaky().join(name)))?;
        let mut flakes: Vec<Flake> = names.iter().filter_map(read).collect();
        flakes.retain(|flake| flake.at.age(Time::now()) < FLAKE_LIFE);
        flakes.sort_by(|a, b| a.test.cmp(&b.test));
        flakes
    }

    /// Stores `flake`, in place of what was known of that test.
    pub(super) fn remember(&self, flake: &Flake) -> Result<(), HubError> {
        self.hub.replace_json(&self.flaky().join(format!("{}.json", digest(flake.test.to_string()))), flake)
    }

    /// Takes note that `content` has become the target's, so that what gave both results on it is flaky.
    pub fn note_landed(&self, content: impl Fn() -> Option<Content>) -> Result<(), HubError> {
        for flake in self.flakes().into_iter().filter(|flake| !flake.on_target) {
            if Some(&flake.content) == content().as_ref() {
                self.remember(&Flake { on_target: true, ..flake })?;
            }
        }
        Ok(())
    }

    fn flaky(&self) -> PathBuf {
        self.hub.path("flaky").join(digest(self.repository.as_os_str().as_encoded_bytes()))
    }

    fn receipt(&self, pointer: &Pointer) -> Option<Receipt> {
        Receipts::of(self.hub).get(&pointer.get()?).ok()?
    }

    fn on(&self, index: &str, check: &str, content: &Content) -> Pointer {
        self.hub.pointer(index, &format!("{content} {}", self.key(check)))
    }

    fn tested(&self, check: &str) -> Pointer {
        self.hub.pointer("tested", &self.key(check))
    }

    fn key(&self, check: &str) -> String {
        format!("{:?} {:?} {}", self.repository, self.folder, hash_of(check))
    }
}
