//! Arguments that many commands share, and what happens when a command line does not parse.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::output::{Format, Out};
use super::problem::Problem;
use crate::base::name::Word;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The hub [default: $LEGION_ROOT, else ~/.local/state/legion]
    #[arg(long, visible_alias = "root", global = true, value_name = "PATH")]
    pub space: Option<PathBuf>,
    /// How to print results [default: table at a terminal, else toon]
    #[arg(long, global = true, ignore_case = true, value_parser = word::<Format>())]
    pub format: Option<Format>,
}

/// Parses one of the words of `W`.
pub fn word<W: Word + Send + Sync>() -> impl TypedValueParser<Value = W> {
    PossibleValuesParser::new(W::ALL.iter().map(|each| each.word()))
        .try_map(|text| W::from_word(&text).ok_or("not in the list"))
}

/// Text that is more than spaces.
pub fn filled(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is empty") } else { Ok(text.to_owned()) }
}

/// A length of time such as `90s`; a bare number is seconds.
pub fn duration(text: &str) -> Result<std::time::Duration, humantime::DurationError> {
    text.parse().map(std::time::Duration::from_secs).or_else(|_| crate::base::time::span(text))
}

/// A `--limit` of 0 means no limit.
pub fn limit(given: usize) -> usize {
    if given == 0 { usize::MAX } else { given }
}

pub fn unreadable(file: &Path, what: &str, error: &std::io::Error) -> Problem {
    Problem::failed("unreadable-input", format!("cannot read the {what} from {}: {error}", file.display()))
        .hint("check the path, or give - for standard input")
}

/// `file`, or standard input for `-`.
pub fn open(file: &Path, what: &str) -> Result<Box<dyn Read>, Problem> {
    match file.to_str() {
        Some("-") if std::io::stdin().is_terminal() => {
            let problem =
                Problem::usage(format!("the {what} is to come from standard input, which is a terminal"));
            Err(problem.hint("pipe it in, or end the command with <<'EOF'"))
        }
        Some("-") => Ok(Box::new(std::io::stdin())),
        _ => Ok(Box::new(File::open(file).map_err(|error| unreadable(file, what, &error))?)),
    }
}

/// The text of `file`, less any byte-order mark, read no further than `max` bytes.
pub fn read_text(file: &Path, what: &str, max: usize) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    open(file, what)?
        .take(max as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(file, what, &error))?;
    if bytes.len() > max {
        return Err(too_large(what, max));
    }
    std::str::from_utf8(&bytes).map(|text| crate::base::text::without_bom(text).to_owned()).map_err(|error| {
        Problem::failed("not-utf8", format!("the {what} in {} is not UTF-8 text: {error}", file.display()))
            .hint("save it as UTF-8")
    })
}

pub fn too_large(what: &str, max: usize) -> Problem {
    Problem::failed("too-large", format!("the {what} is over the limit of {} MiB", max >> 20))
        .hint("put the long text in a file, and send its path")
}

/// Prints the help that was asked for, or the usage error in the format that was.
pub fn report(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || error.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
    {
        // Help cut short by a closed pipe is no error.
        let _ = error.print();
        return ExitCode::from(if error.use_stderr() { 2 } else { 0 });
    }
    let args: Vec<String> = std::env::args_os().map(|arg| arg.to_string_lossy().to_lowercase()).collect();
    let json = args.iter().any(|arg| arg == "--format=json")
        || args.windows(2).any(|pair| pair == ["--format", "json"]);
    let rendered = error.render().to_string();
    let rendered = rendered.trim_start_matches("error: ");
    let message = rendered.split("\nFor more information").next().unwrap_or(rendered).trim_end();
    Out::new(json.then_some(Format::Json))
        .fail(&Problem::usage(message).hint("add --help to see how it is used"))
}
