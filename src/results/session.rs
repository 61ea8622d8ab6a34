//! One run of one check, as its test runners see it.
//!
//! ```text
//! $LEGION_TESTS/request.json
//!               reports/<time it began>-<pid>.json    one for each run of a runner
//!               junit/                                this is $LEGION_RESULTS
//! ```

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::hooks::{Hooks, PROGRAM};
use super::{Case, Report, Results, Scope, Status, TestId, junit, runners, shortened, stand_in};
use crate::base::shell::Script;
use crate::base::text::quoted;
use crate::base::{sandbox, secrets};
use crate::hub::Hub;

/// The variable that names the folder into which a check may write JUnit XML.
pub const JUNIT_FOLDER: &str = "LEGION_RESULTS";
/// The variable that names the session's folder. A runner takes it out, so that what its tests run does not report.
pub(super) const FOLDER: &str = "LEGION_TESTS";
/// What stands in a test's name for the worktree's path, which a parameter may hold.
const ROOT: &str = "<worktree>";
/// How many bytes of JUnit XML are read in all.
const MOST_BYTES: u64 = 4 * junit::MOST_BYTES;

/// All that a runner is told.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    #[serde(flatten)]
    pub scope: Scope,
    /// The top of the worktree. A test's file is named from there.
    pub root: String,
    pub hooks: Hooks,
    /// Ours.
    pub program: PathBuf,
}

/// A folder that collects results. It is removed when this is dropped.
pub struct Session {
    folder: TempDir,
    hooks: Hooks,
    root: String,
}

impl Request {
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join("request.json")).ok()?).ok()
    }
}

impl Session {
    /// For a check in the worktree at `root`.
    pub fn open(hub: &Hub, root: &Path, scope: &Scope) -> io::Result<Self> {
        let (folder, hooks) = (sandbox::scratch()?, Hooks::provide(hub)?);
        let here = |name: &str| name.replace(ROOT, &root.to_string_lossy());
        let only = scope.only.iter().map(|test| TestId::new(&test.suite, &here(test.own_name()))).collect();
        let request = Request {
            scope: Scope { only, ..*scope },
            root: root.display().to_string(),
            hooks: hooks.clone(),
            program: PROGRAM.clone(),
        };
        fs::write(folder.path().join("request.json"), serde_json::to_vec(&request)?)?;
        for name in ["reports", "junit"] {
            fs::create_dir(folder.path().join(name))?;
        }
        Ok(Self { folder, hooks, root: request.root })
    }

    /// What the check must be able to write.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The variables that the check needs, given its `PATH` and what it would inherit.
    pub fn variables(
        &self,
        path: &OsString,
        inherited: impl Fn(&str) -> Option<String>,
    ) -> Vec<(&'static str, OsString)> {
        let own = [
            (FOLDER, self.folder().into()),
            (JUNIT_FOLDER, self.folder().join("junit").into()),
            ("PATH", self.hooks.on_path(path)),
        ];
        own.into_iter()
            .chain(self.hooks.loading(inherited).map(|(name, value)| (name, value.into())))
            .collect()
    }

    /// Bash functions that stand in for the runners that `command` calls by their path, as `./gradlew`, or by a `PATH` of its own.
    pub fn functions(command: &str) -> String {
        if !runners::programs().any(|program| command.contains(program)) {
            return String::new();
        }
        let is_plain = |path: &str| path.chars().all(|c| c.is_ascii_alphanumeric() || "./_-".contains(c));
        let Script { calls, variables, .. } = Script::read(command);
        let sets_path = variables.iter().any(|name| name == "PATH")
            || calls.iter().any(|call| call.path == "source" || call.path == ".");
        let paths: HashSet<String> = calls
            .into_iter()
            .filter(|call| runners::programs().any(|program| program == call.program) && is_plain(&call.path))
            .map(|call| call.path)
            .filter(|path| sets_path || path.contains('/'))
            .collect();
        let own = quoted(&PROGRAM.to_string_lossy());
        paths
            .iter()
            .map(|path| format!("function {path} {{ {own} {} {path} \"$@\"; }}; ", stand_in::FLAG))
            .collect()
    }

    /// Reads all that has been written.
    pub fn collect(self) -> Results {
        let mut results = Results::default();
        for file in files(&self.folder().join("reports")) {
            results.add(
                &self.root,
                read_report(&file).unwrap_or_else(|error| Report::unreadable("a runner's report", error)),
            );
        }
        let written = files(&self.folder().join("junit"));
        if written.is_empty() {
            return results;
        }
        let reported: HashSet<String> =
            results.tests.iter().map(|(test, _)| test.leaf().to_owned()).collect();
        let is_reported = |case: &Case| reported.contains(TestId::new("", &case.name).leaf());
        let mut bytes = 0;
        for file in
            written.iter().filter(|file| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("xml")))
        {
            bytes += file.metadata().map_or(0, |file| file.len().min(junit::MOST_BYTES));
            if bytes > MOST_BYTES {
                let cause = format!("they are over the limit of {} MiB in all", MOST_BYTES >> 20);
                results.add(&self.root, Report::unreadable(format!("${JUNIT_FOLDER}"), cause));
                break;
            }
            let report = junit::read(file);
            // A runner that we know may have been told to write here too.
            let is_a_copy = report.gap.is_none()
                && report.cases.iter().all(is_reported)
                && (!report.has_failures() || !results.failures.is_empty());
            if !is_a_copy {
                results.has_junit_failures |= report.has_failures();
                results.add(&self.root, report);
            }
        }
        results
    }
}

impl Results {
    fn add(&mut self, root: &str, Report { cases, gap }: Report) {
        self.gap = self.gap.take().or(gap);
        // A name is stored with its secrets masked, and must match what is stored. One search of all is far quicker.
        let names: Vec<&str> = cases.iter().map(|case| case.name.as_str()).collect();
        let has_secrets = !secrets::find(names.join("\n").as_bytes()).is_empty();
        for Case { suite, name, status, message } in cases {
            let name = if has_secrets { secrets::mask_text(&name).into_owned() } else { name };
            let [suite, name] =
                [suite, name].map(|text| if text.contains(root) { text.replace(root, ROOT) } else { text });
            let name = self.tests.add(&suite, &name, status);
            if status == Status::Failed {
                self.failures.push((TestId { suite, name }, shortened(&message)));
            }
        }
    }
}

/// A runner writes an empty file as it starts, so that its end is missed if it is killed.
fn read_report(file: &Path) -> io::Result<Report> {
    let bytes = fs::read(file)?;
    if bytes.is_empty() {
        let gap = Some(super::Gap::CutShort { suite: "the test runner".to_owned() });
        return Ok(Report { cases: Vec::new(), gap });
    }
    Ok(serde_json::from_slice(&bytes)?)
}

/// All under `folder` but folders, by name.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| !entry.file_type().is_dir()).map(|entry| entry.into_path()).collect()
}
