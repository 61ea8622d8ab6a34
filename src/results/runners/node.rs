//! `node --test`, which is given a reporter of ours besides the one that it has.

use std::io::{self, Write};

use super::{Runner, escaped, has_option, jest};
use crate::results::stand_in::Call;
use crate::results::{Case, Gap, Report};

const REPORTER: &str = "node/reporter.cjs";

pub(super) const RUNNER: Runner = Runner {
    programs: &["node"],
    runs_tests,
    run,
    failure_code: Some(1),
    files: &[(REPORTER, include_str!("node_reporter.cjs"))],
};

/// The first version whose reporters are told each test's file.
const OLDEST: u32 = 20;
/// The first that prints `spec` to a pipe, and not TAP.
const PRINTS_SPEC: u32 = 23;

/// After a script's name, `--test` is the script's own option.
fn runs_tests(args: &[String]) -> bool {
    let Some(at) = args.iter().position(|arg| arg == "--test") else { return false };
    let is_nodes = |at: usize| args[at].starts_with('-') || (at > 0 && args[at - 1].starts_with('-'));
    (0..at).all(is_nodes) && !has_option(args, &["--watch"])
}

fn run(mut call: Call, _: &mut dyn Write) -> io::Result<(i32, Report)> {
    let version = String::from_utf8_lossy(&call.bare().arg("--version").output()?.stdout).into_owned();
    let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok());
    let Some(major @ OLDEST..) = major else { return Ok((call.run()?, Report::default())) };
    // Reporters and destinations are paired in order, so ours go first.
    let mut options = vec![
        format!("--test-reporter={}", call.request.hooks.file(REPORTER).display()),
        format!("--test-reporter-destination={}", call.output.display()),
    ];
    let mut given = call.args.clone();
    given.extend(
        crate::base::inherited::variable("NODE_OPTIONS")
            .and_then(|all| shlex::split(all.to_str()?))
            .into_iter()
            .flatten(),
    );
    if !has_option(&given, &["--test-reporter"]) {
        options.push(format!("--test-reporter={}", if major < PRINTS_SPEC { "tap" } else { "spec" }));
    }
    if !has_option(&given, &["--test-reporter-destination"]) {
        options.push("--test-reporter-destination=stdout".to_owned());
    }
    // A test inside another runs only if each around it matches too.
    let names = call.only().iter().flat_map(|test| test.name.split(" > "));
    options.extend(names.map(|name| format!("--test-name-pattern=^{}$", escaped(name))));
    call.args.splice(0..0, options);
    let code = call.run()?;
    let report = call.read_output(|json| {
        let Report { cases, gap } = serde_json::from_slice(json)?;
        let gap = gap.map(|gap| match gap {
            Gap::NotLoaded { suite } => Gap::NotLoaded { suite: call.relative(&suite).to_owned() },
            other => other,
        });
        let mut report = Report { gap, ..Report::default() };
        for Case { suite, name, status, message } in cases {
            report.add(call.relative(&suite), &name, status, &jest::without_internals(&message));
        }
        Ok(report)
    });
    Ok((code, report))
}
