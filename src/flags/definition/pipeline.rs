//! The files that say which checks are run in future: CI definitions, and our own settings. Putting one
//! back changes no run here, so a check that is taken out of one is found by reading.

use crate::base::pattern::Pattern;
use crate::flags::change::File;
use crate::hub::settings::choices::Acceptor;
use crate::hub::settings::{Layers, REPOSITORY_FILE, Settings};

static CI_PATH: Pattern = Pattern::new(
    r"(?i)(?:^|/)(?:\.github/(?:workflows|actions)|\.(?:ci|circleci|buildkite|woodpecker|forgejo|gitea))/|(?:^|/)(?:\.gitlab-ci|\.travis|\.drone|azure-pipelines|bitbucket-pipelines|\.pre-commit-config)\.ya?ml$|(?:^|/)Jenkinsfile$",
);

static CHECKING: Pattern =
    Pattern::new(r"(?i)test\b|tests\b|\bcheck\b|lint\b|clippy|mypy|\bruff\b|\btsc\b|\btox\b|\bvet\b|verify");

static LABEL: Pattern = Pattern::new(r"^(?:#|(?:-\s*)?(?:name|needs|stage|id):|[\w-]+:$)");

static FORGIVING: Pattern = Pattern::new(
    r"(?i)\b(?:continue-on-error|allow_failure|soft_fail):\s*true|\bif:\s*(?:\$\{\{\s*)?false\b",
);

static MASKED: Pattern = Pattern::new(r"\|\|\s*(?:true|:|exit 0)\s*$");

/// Whether the file at `path` is one of them.
pub(super) fn is_at(path: &str) -> bool {
    CI_PATH.is_in(path) || is_settings(path)
}

/// Each way in which `files` leave less to be checked: a line that is gone, or one that lets a check fail.
pub(in crate::flags) fn losses(files: &[File]) -> Vec<(&File, String)> {
    let (mut lost, mut gained, mut found) = (Vec::new(), 0, Vec::new());
    for file in files.iter().filter(|file| file.sides().any(|side| is_at(side.path()))) {
        let (old, new) = file.texts();
        if file.sides().any(|side| is_settings(side.path())) {
            found.extend(loosened(old, new).into_iter().map(|what| (file, what)));
            continue;
        }
        let [old, new] = [old, new]
            .map(|text| text.lines().map(str::trim).filter(|line| !LABEL.is_in(line)).collect::<Vec<_>>());
        let (removed, added) = crate::flags::differences(old, new);
        let forgives = |line: &&&str| FORGIVING.is_in(line) || (CHECKING.is_in(line) && MASKED.is_in(line));
        found.extend(added.iter().filter(forgives).map(|line| (file, (*line).to_owned())));
        gained += added.iter().filter(|line| CHECKING.is_in(line)).count();
        lost.extend(
            removed.into_iter().filter(|line| CHECKING.is_in(line)).map(|line| (file, line.to_owned())),
        );
    }
    if lost.len() > gained { lost.into_iter().chain(found).collect() } else { found }
}

fn is_settings(path: &str) -> bool {
    path.rsplit('/').next() == Some(REPOSITORY_FILE)
}

/// Settings that cannot be read hold no check.
fn loosened(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| {
        let mut layers = Layers::default();
        layers.overlay(REPOSITORY_FILE.into(), text).map(|()| Settings::from(&layers)).unwrap_or_default()
    });
    let is_kept =
        |check: &String| new.checks.iter().any(|kept| kept.starts_with(check) && !MASKED.is_in(kept));
    let terms = [
        ("tests.prove", old.tests_prove && !new.tests_prove),
        ("tests.accept", old.tests_accept == Acceptor::Council && new.tests_accept != Acceptor::Council),
        ("tests.paths", old.tests_paths.iter().any(|glob| !new.tests_paths.contains(glob))),
        ("team.threshold", new.team_threshold < old.team_threshold),
    ];
    let terms = terms.into_iter().filter(|(_, is_looser)| *is_looser).map(|(key, _)| key.to_owned());
    old.checks
        .iter()
        .filter(|check| !new.checks.contains(check) && !is_kept(check))
        .cloned()
        .chain(terms)
        .collect()
}
