//! `cargo nextest run`, which is given a configuration that has it write JUnit XML.

use std::io::{self, Write};

use super::{Runner, cargo, has_option};
use crate::results::stand_in::Call;
use crate::results::{Report, junit};

pub(super) const RUNNER: Runner =
    Runner { programs: &["cargo"], runs_tests, run, failure_code: Some(100), files: &[] };

fn runs_tests(args: &[String]) -> bool {
    matches!(cargo::subcommand(args), [nextest, verb, ..] if nextest == "nextest" && (verb == "run" || verb == "r"))
        && !has_option(args, &["--no-run", "--help", "-h"])
}

fn run(mut call: Call, _: &mut dyn Write) -> io::Result<(i32, Report)> {
    let config = call.output.with_extension("toml");
    let path = serde_json::to_string(&call.output)?;
    std::fs::write(&config, format!("[profile.default.junit]\npath = {path}\n"))?;
    call.add([format!("--tool-config-file=legion:{}", config.display())]);
    if call.keeps_going() && !has_option(&call.args, &["--no-fail-fast", "--nff"]) {
        if let Some(at) = call.args.iter().position(|arg| arg == "--max-fail") {
            call.args.drain(at..call.args.len().min(at + 2));
        }
        call.args.retain(|arg| arg != "--fail-fast" && arg != "--ff" && !arg.starts_with("--max-fail="));
        call.add(["--no-fail-fast"]);
    }
    let filters: Vec<_> = call.only().iter().map(|test| format!("test(={})", test.name)).collect();
    if !filters.is_empty() {
        call.add(["-E".to_owned(), filters.join(" | ")]);
    }
    let code = call.run()?;
    // It writes none if the build fails, or if the project's own configuration names another file.
    Ok((code, if call.output.exists() { junit::read(&call.output) } else { Report::default() }))
}
