//! Whether a failing test can have kept some step of a check from running, where the check writes JUnit XML itself.
//!
//! A runner that we know is told to exit 0, and then the check's own exit code shows that all of it ran. Any other exits
//! as it likes. So it must be the last step, as far as the command and its scripts can be read.

use std::path::Path;

use crate::base::process::is_shell;
use crate::base::shell::{Call, Script};
use crate::base::text::command_line;
use crate::hub::files;
use crate::results::{Gap, JUNIT_FOLDER};

/// How many scripts are followed inwards.
const DEPTH: usize = 4;
/// These check nothing, so it does not matter whether they run.
const IDLE: [&str; 17] = [
    "cd", "set", "exit", "echo", "printf", "cat", "tee", "tail", "head", "mkdir", "cp", "mv", "rm", "true",
    ":", "dirname", "trap",
];
/// These run steps of their own, and stop at the first that fails.
const TASK_RUNNERS: [&str; 8] = ["make", "gmake", "just", "task", "tox", "nox", "turbo", "nx"];
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
const FAIL_FAST: [&str; 5] = ["--bail", "--fail-fast", "--failfast", "--stop-on-failure", "--exitfirst"];

/// What may not have run after a test of `command` failed. It started in `dir`.
pub(super) fn gap(command: &str, dir: &Path) -> Option<Gap> {
    gap_within(command, dir, 0)
}

fn gap_within(text: &str, dir: &Path, depth: usize) -> Option<Gap> {
    let mut steps = Script::read(text).calls;
    steps.retain(|call| !IDLE.contains(&call.program.as_str()));
    let writer = steps.iter().position(|step| writes_results(step, dir));
    // A script that writes the XML with its own lines is the test runner.
    if writer.is_none() && depth > 0 && text.contains(JUNIT_FOLDER) {
        return None;
    }
    let (step, later) = steps.get(writer.unwrap_or(0)..)?.split_first()?;
    if let Some(next) = later.first() {
        return Some(Gap::StepBehind { step: line(next) });
    }
    let is_in_a_loop = depth == 0 && text.split_whitespace().any(|word| word == "done");
    let stops_early = step.args.iter().any(|arg| FAIL_FAST.contains(&arg.as_str()));
    if is_in_a_loop || stops_early || depth == DEPTH || TASK_RUNNERS.contains(&step.program.as_str()) {
        return Some(Gap::MayStopEarly { step: line(step) });
    }
    let dir = dir.join(&step.dir);
    match script_of(step, &dir) {
        Some(script) => gap_within(&script, &dir, depth + 1),
        None => {
            PACKAGE_MANAGERS.contains(&step.program.as_str()).then(|| Gap::MayStopEarly { step: line(step) })
        }
    }
}

/// Whether `step`, or a file that it names, speaks of the folder for results.
fn writes_results(step: &Call, dir: &Path) -> bool {
    let dir = dir.join(&step.dir);
    let words = || std::iter::once(&step.path).chain(&step.args);
    let mut texts = words().filter_map(|word| text_of(&dir.join(word))).chain(script_of(step, &dir));
    words().any(|word| word.contains(JUNIT_FOLDER))
        || step.outputs.iter().any(|file| file.to_string_lossy().contains(JUNIT_FOLDER))
        || texts.any(|text| text.contains(JUNIT_FOLDER))
}

/// The shell script that `step` runs, from a file or from `package.json`.
fn script_of(step: &Call, dir: &Path) -> Option<String> {
    let operand = step.args.iter().find(|arg| !arg.starts_with('-') && *arg != "run");
    if PACKAGE_MANAGERS.contains(&step.program.as_str()) {
        let manifest: serde_json::Value = serde_json::from_str(&text_of(&dir.join("package.json"))?).ok()?;
        let (scripts, name) = (&manifest["scripts"], operand?);
        let after = scripts[format!("post{name}")].as_str().unwrap_or_default();
        return Some(format!("{}\n{after}", scripts[name].as_str()?));
    }
    if is_shell(&step.program) {
        return text_of(&dir.join(operand?));
    }
    let is_for_a_shell = |text: &String| {
        text.lines()
            .next()
            .is_some_and(|first| first.starts_with("#!") && first.split([' ', '/']).any(is_shell))
    };
    text_of(&dir.join(&step.path)).filter(is_for_a_shell)
}

fn text_of(path: &Path) -> Option<String> {
    files::read_text(Some(path).filter(|path| path.is_file())?).ok()?
}

fn line(step: &Call) -> String {
    command_line(&std::iter::once(&step.path).chain(&step.args).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_writes_the_results_must_come_last() {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("run.py", "os.environ['LEGION_RESULTS']"),
            ("own.sh", "echo >$LEGION_RESULTS/a.xml\nfor t in t/*; do sh $t; done\ngrep -q x y"),
            ("all", "#!/usr/bin/env bash\nset -e\npython3 run.py\nlint src"),
            ("last.sh", "lint src\npython3 run.py\necho done"),
            ("package.json", r#"{"scripts": {"test": "mocha", "posttest": "eslint .", "unit": "mocha"}}"#),
        ] {
            std::fs::write(dir.path().join(name), text).unwrap();
        }
        for whole in [
            "rspec",
            "cd . && rspec | tail",
            "lint && python3 run.py",
            "sh own.sh",
            "sh last.sh",
            "npm run unit",
            "build; ctest --output-junit $LEGION_RESULTS/a.xml",
        ] {
            assert_eq!(gap(whole, dir.path()), None, "{whole}");
        }
        for (check, step) in [
            ("python3 run.py && lint src", "lint src"),
            ("sh own.sh\ntouch ran", "touch ran"),
            ("rspec && rubocop", "rubocop"),
            ("./all", "lint src"),
            ("npm test", "eslint ."),
        ] {
            assert_eq!(gap(check, dir.path()), Some(Gap::StepBehind { step: step.into() }), "{check}");
        }
        for check in
            ["make test", "rspec --fail-fast", "for d in a b; do rspec $d; done", "yarn workspaces run x"]
        {
            assert!(matches!(gap(check, dir.path()), Some(Gap::MayStopEarly { .. })), "{check}");
        }
    }
}
