//! One fact about a change that whoever judges it should know, and its wording.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::change::{Change, File};
use super::old_tests::FailedCheck;
use super::secrets::Leak;
use crate::base::name::words;
use crate::base::text::{clip, command_line, commas, count, some};
use crate::checks::Ruling;
use crate::git::Commit;

/// How many paths a flag keeps.
const MOST_PATHS: usize = 200;

words! {
    /// What a flag is about.
    Kind {
        Empty = "empty",
        ConflictMarkers = "conflict-markers",
        Secret = "secret",
        Reverts = "reverts",
        ItemsDropped = "items-dropped",
        OldTestsFail = "old-tests-fail",
        TestsDropped = "tests-dropped",
        TestsDisputed = "tests-disputed",
        TestsProveNothing = "tests-prove-nothing",
        OutsideTouches = "outside-touches",
        LargeFile = "large-file",
        Dependencies = "dependencies",
        Suppression = "suppression",
        Stub = "stub",
        DetectsTests = "detects-tests",
        CommentsOnly = "comments-only",
    }
}

/// A fact, and the files that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    pub detail: Detail,
    pub paths: Vec<String>,
    /// If it must be accepted, a mark for each of those files as it is, by which an acceptance is remembered.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub versions: BTreeSet<String>,
}

/// What was found. Its lists name only the first few.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Detail {
    /// With the developer's reason.
    Empty {
        reason: String,
    },
    /// Each file, and the line of its first marker.
    ConflictMarkers {
        places: Vec<(String, usize)>,
    },
    Secret {
        leaks: Vec<Leak>,
    },
    /// It undoes some of what the target gained between these commits.
    Reverts {
        began: Commit,
        base: Commit,
    },
    /// These items of the run's own list are gone from it, or no longer open. With none, the list itself is gone.
    ItemsDropped {
        items: Vec<String>,
    },
    OldTestsFail {
        red: FailedCheck,
    },
    /// The old tests could not be tried, since this fails in a new worktree even without them.
    Untried {
        red: FailedCheck,
    },
    /// `checks` were taken out of a CI definition or of the settings.
    TestsDropped {
        removed: usize,
        added: usize,
        tests: Vec<String>,
        skips: Vec<String>,
        checks: Vec<String>,
    },
    /// So many tests ran on the target, and no longer do.
    TestsNotRun {
        count: usize,
        tests: Vec<String>,
    },
    /// It alters its acceptance tests, or keeps these from passing.
    TestsDisputed {
        reason: Option<String>,
        unpassed: Vec<String>,
    },
    ProvesNothing {
        tests: usize,
    },
    AssertsNothing {
        tests: usize,
    },
    OutsideTouches,
    /// The size of the largest.
    LargeFile {
        bytes: usize,
    },
    Dependencies,
    /// These three have each file and line.
    Suppression {
        places: Vec<(String, usize)>,
    },
    Stub {
        places: Vec<(String, usize)>,
    },
    DetectsTests {
        places: Vec<(String, usize)>,
    },
    CommentsOnly,
}

impl Kind {
    /// Whether work may not pass until somebody has accepted it. The others are only shown.
    pub fn must_be_accepted(self) -> bool {
        use Kind::*;
        matches!(
            self,
            ConflictMarkers | Secret | Reverts | ItemsDropped | OldTestsFail | TestsDropped | TestsDisputed
        )
    }

    /// Whether it is only shown, though it may be a way around the work.
    pub fn may_be_a_shortcut(self) -> bool {
        matches!(self, Self::Suppression | Self::Stub | Self::DetectsTests | Self::CommentsOnly)
    }
}

impl Flag {
    /// That a developer changed nothing, for `reason`.
    pub fn empty(reason: String) -> Self {
        Self { detail: Detail::Empty { reason }, paths: Vec::new(), versions: BTreeSet::new() }
    }

    /// That `change` takes `items` out of the run's list, which is at or under `list`.
    pub fn items_dropped(change: &Change, list: &Path, items: &[String]) -> Option<Self> {
        let is_of_list = |file: &&File| file.sides().any(|side| Path::new(side.path()).starts_with(list));
        let items = items.iter().take(super::MOST_NAMED).map(|item| clip(item, 100)).collect();
        Self::on(change.files.iter().filter(is_of_list).map(File::version), Detail::ItemsDropped { items })
    }

    /// What a developer who did not mean it can do about it, where that is not plain.
    pub fn remedy(&self) -> Option<String> {
        match &self.detail {
            Detail::Secret { .. } => Some(
                "Take it out of every commit and message: a later commit that deletes it is not enough. If it is no \
                 secret, submit again as it is, and the Council is asked."
                    .to_owned(),
            ),
            Detail::Reverts { began, base } => Some(format!(
                "Unless the task calls for that, put it back, commit and submit again: git diff --binary {} {} -- {} | git apply --3way",
                began.short(),
                base.short(),
                command_line(&self.paths)
            )),
            _ => None,
        }
    }

    /// A flag on `files`, each a path and its mark, if there are any.
    pub(super) fn on(files: impl IntoIterator<Item = (String, String)>, detail: Detail) -> Option<Self> {
        let (paths, versions): (BTreeSet<_>, _) = files.into_iter().unzip();
        let mut flag = Self { detail, paths: paths.into_iter().take(MOST_PATHS).collect(), versions };
        if !flag.kind().must_be_accepted() {
            flag.versions.clear();
        }
        (!flag.paths.is_empty()).then_some(flag)
    }

    /// What it is about.
    pub fn kind(&self) -> Kind {
        match self.detail {
            Detail::Empty { .. } => Kind::Empty,
            Detail::ConflictMarkers { .. } => Kind::ConflictMarkers,
            Detail::Secret { .. } => Kind::Secret,
            Detail::Reverts { .. } => Kind::Reverts,
            Detail::ItemsDropped { .. } => Kind::ItemsDropped,
            Detail::OldTestsFail { .. } | Detail::Untried { .. } => Kind::OldTestsFail,
            Detail::TestsDropped { .. } | Detail::TestsNotRun { .. } => Kind::TestsDropped,
            Detail::ProvesNothing { .. } | Detail::AssertsNothing { .. } => Kind::TestsProveNothing,
            Detail::TestsDisputed { .. } => Kind::TestsDisputed,
            Detail::OutsideTouches => Kind::OutsideTouches,
            Detail::LargeFile { .. } => Kind::LargeFile,
            Detail::Dependencies => Kind::Dependencies,
            Detail::Suppression { .. } => Kind::Suppression,
            Detail::Stub { .. } => Kind::Stub,
            Detail::DetectsTests { .. } => Kind::DetectsTests,
            Detail::CommentsOnly => Kind::CommentsOnly,
        }
    }
}

/// `, flagged a, b`, if there are any.
pub fn mention<'f>(flags: impl Iterator<Item = &'f Flag>) -> String {
    let kinds = commas(flags.map(Flag::kind));
    if kinds.is_empty() { kinds } else { format!(", flagged {kinds}") }
}

/// On one inert line: its kind, what was found, and where.
impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.kind(), self.detail)?;
        match self.detail {
            Detail::Empty { .. }
            | Detail::ConflictMarkers { .. }
            | Detail::Secret { .. }
            | Detail::Suppression { .. }
            | Detail::Stub { .. }
            | Detail::DetectsTests { .. }
            | Detail::TestsNotRun { .. } => Ok(()),
            _ => write!(f, " ({})", some(&self.paths, 8)),
        }
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quoted = |items: &[String]| commas(items.iter().map(|item| format!("`{item}`")));
        let at = |places: &[(String, usize)]| {
            commas(places.iter().map(|(path, line)| format!("{}:{line}", clip(path, 200))))
        };
        match self {
            Self::Empty { reason } => write!(f, "nothing was changed: {}", clip(reason, 1000)),
            Self::ConflictMarkers { places } => write!(f, "it adds conflict markers at {}", at(places)),
            Self::Suppression { places } => {
                write!(f, "it silences a linter, a type checker or coverage at {}", at(places))
            }
            Self::Stub { places } => write!(f, "it leaves a function unwritten at {}", at(places)),
            Self::DetectsTests { places } => {
                write!(
                    f,
                    "its source looks for a test runner, or for a test's very values, at {}",
                    at(places)
                )
            }
            Self::TestsDisputed { reason, unpassed } => {
                if unpassed.is_empty() {
                    f.write_str("it alters acceptance tests that were written before it")?;
                } else {
                    write!(f, "its acceptance tests {} were not seen to pass", quoted(unpassed))?;
                }
                reason.iter().try_for_each(|reason| write!(f, ". Its developer says: {}", clip(reason, 1000)))
            }
            Self::CommentsOnly => f.write_str("it changes nothing but comments"),
            Self::AssertsNothing { tests: 1 } => f.write_str("its new test asserts nothing"),
            Self::AssertsNothing { tests } => write!(f, "its {tests} new tests assert nothing"),
            Self::Secret { leaks } => write!(f, "it adds what looks like a secret: {}", commas(leaks)),
            Self::Reverts { .. } => {
                f.write_str("it takes back work that the target gained after the task began")
            }
            Self::ItemsDropped { items } if items.is_empty() => f.write_str("it deletes the run's own plan"),
            Self::ItemsDropped { items } => {
                write!(f, "it removes or rewords open items of the run's own list: {}", quoted(items))
            }
            Self::OldTestsFail { red } => {
                write!(f, "with the old versions of these files put back, {red}")
            }
            Self::Untried { red } => write!(
                f,
                "the old versions of these files could not be tried, since in a new worktree of the commit itself {red}"
            ),
            Self::TestsDropped { removed, added, tests, skips, checks } => {
                let parts = [
                    (tests, format!("removes {} and adds {added}: ", count(*removed, "test"))),
                    (skips, "adds the markers ".to_owned()),
                    (checks, "drops or loosens the checks ".to_owned()),
                ];
                let parts = parts.iter().filter(|(items, _)| !items.is_empty());
                write!(
                    f,
                    "it {}",
                    parts
                        .map(|(items, what)| format!("{what}{}", quoted(items)))
                        .collect::<Vec<_>>()
                        .join("; it ")
                )
            }
            Self::TestsNotRun { count: all, tests } => {
                let (verb, more) =
                    (if *all == 1 { "does" } else { "do" }, if *all > tests.len() { ", …" } else { "" });
                write!(
                    f,
                    "{} that ran on the target no longer {verb}, or cannot fail the check: {}{more}",
                    count(*all, "test"),
                    quoted(tests)
                )
            }
            Self::ProvesNothing { tests: 1 } => {
                f.write_str("its new test also passes on the target's source")
            }
            Self::ProvesNothing { tests } => {
                write!(f, "its {tests} new tests also pass on the target's source")
            }
            Self::OutsideTouches => f.write_str("it changes files that the task's `touches` do not cover"),
            Self::LargeFile { bytes } => {
                write!(f, "it adds a file of {:.1} MiB", *bytes as f64 / f64::from(1 << 20))
            }
            Self::Dependencies => f.write_str("it changes what the project depends on"),
        }
    }
}

impl fmt::Display for Leak {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&clip(&self.path, 200))?;
        if let Some(line) = &self.line {
            write!(f, ":{line}")?;
        }
        match &self.commit {
            Some(commit) => write!(f, " ({}, still in the history at {})", self.shape, commit.short()),
            None => write!(f, " ({})", self.shape),
        }
    }
}

impl fmt::Display for FailedCheck {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_green = self.ruling.as_ref().map_or(self.ending.code() == 0, Ruling::lets_pass);
        let outcome =
            if is_green { "changed files".to_owned() } else { self.ending.judged(self.ruling.as_ref(), &[]) };
        write!(f, "`{}` {outcome}", clip(&self.command, 200))?;
        if let Some(receipt) = &self.receipt {
            write!(f, ", as receipt {receipt} shows")?;
        }
        Ok(())
    }
}
