//! Findings that are given in flags. Each option belongs to the `--finding` before it.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command, Error, value_parser};

use crate::cli::args;
use crate::team::Verdict;
use crate::team::findings::{Citation, Finding, Origin, Severity};
use crate::workflow::team::findings;

type Cite = fn(String) -> Citation;

/// Each way of citing evidence: its option, its value's name and its help.
const CITATIONS: [(&str, &str, &str, Cite); 5] = [
    ("at", "FILE:LINE", "Its evidence: lines of the submitted commit, as in src/a.rs:10-14", Citation::At),
    (
        "deleted",
        "FILE:LINE",
        "Its evidence: lines that the change deleted, as the target numbers them",
        Citation::Deleted,
    ),
    ("receipt", "ID", "Its evidence: a receipt for the submitted content", Citation::Receipt),
    ("flag", "N", "Its evidence: one of the submission's flags", Citation::Flag),
    ("file", "FILE", "Its evidence: a file of yours, such as a screenshot", Citation::File),
];

/// Each finding, and its severity if that was given.
pub struct Findings(Vec<(Finding, Option<Severity>)>);

impl Findings {
    /// One with no severity is an error if the review finds fault, and otherwise a warning.
    pub fn under(self, verdict: Verdict, unmet: &[usize]) -> impl Iterator<Item = Finding> {
        let usual =
            if verdict == Verdict::Block || !unmet.is_empty() { Severity::Error } else { Severity::Warning };
        self.0
            .into_iter()
            .map(move |(finding, severity)| Finding { severity: severity.unwrap_or(usual), ..finding })
    }
}

impl clap::Args for Findings {
    fn augment_args(command: Command) -> Command {
        let option = |name: &'static str, value: &'static str, help: &'static str| {
            let arg = Arg::new(name).long(name).value_name(value).help(help).action(ArgAction::Append);
            arg.help_heading("A finding; repeat for more").requires(if name == "finding" {
                "verdict"
            } else {
                "finding"
            })
        };
        let text =
            |name, help| option(name, "TEXT", help).allow_hyphen_values(true).value_parser(args::filled);
        let word = |name, help| option(name, "WORD", help).ignore_case(true);
        command
            .arg(text("finding", "What is wrong, in a sentence"))
            .args(CITATIONS.map(|(name, value, help, _)| option(name, value, help)))
            .arg(
                word("severity", "How much it matters [default: error with block or --unmet, else warning]")
                    .value_parser(args::word::<Severity>()),
            )
            .arg(word("origin", "Where the fault lies [default: code]").value_parser(args::word::<Origin>()))
            .arg(text("avoid", "What to do differently"))
            .arg(option("contract", "N", "The contract that it breaks").value_parser(value_parser!(usize)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Findings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let starts: Vec<_> = matches.indices_of("finding").into_iter().flatten().collect();
        let read = |(number, text): (usize, &String)| {
            // What comes before the first finding is the first's.
            let from = if number == 0 { 0 } else { starts[number] };
            let own = Own { matches, places: from..starts.get(number + 1).copied().unwrap_or(usize::MAX) };
            let finding = Finding {
                finding: text.clone(),
                severity: Severity::Warning,
                origin: own.get("origin").or(Some(Origin::Code)),
                avoid: own.get("avoid"),
                contract: own.get("contract"),
                citation: CITATIONS.iter().find_map(|(name, .., cite)| own.get(name).map(cite)),
                evidence: None,
                downgraded: None,
            };
            (finding, own.get("severity"))
        };
        let given: Vec<_> = matches.get_many("finding").into_iter().flatten().enumerate().map(read).collect();
        findings::within_limits(given.iter().map(|(finding, _)| finding))
            .map_err(|cause| Error::raw(ErrorKind::ValueValidation, format!("--finding: {cause}")))?;
        Ok(Self(given))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|findings| *self = findings)
    }
}

/// The part of the command line that is about one finding.
struct Own<'m> {
    matches: &'m ArgMatches,
    places: std::ops::Range<usize>,
}

impl Own<'_> {
    fn get<T: Clone + Send + Sync + 'static>(&self, option: &str) -> Option<T> {
        let mut given = self.matches.indices_of(option)?.zip(self.matches.get_many::<T>(option)?);
        given.find(|(place, _)| self.places.contains(place)).map(|(_, value)| value.clone())
    }
}
