//! The documents against the real argument parser.

use std::fmt::Write;
use std::path::Path;

use clap::error::{ContextKind, ErrorKind};
use clap::{Command, CommandFactory};

use super::fleet::Fleet;
use super::legion::Legion;
use crate::base::shell::Script;
use crate::hub::settings::keys;

fn programs() -> [Command; 2] {
    [Legion::command(), Fleet::command()].map(|mut program| {
        program.build();
        program
    })
}

/// `UPDATE_EXPECT=1 cargo test --lib` writes the page again.
#[test]
fn the_reference_is_what_the_parser_says() {
    let mut page = "# Command reference\n\nThis page is generated from the programs' own help. Every command also takes `--space PATH` and\n`--format toon|json|table`.\n".to_owned();
    for program in programs().iter() {
        describe(program, &mut page);
    }
    expect_test::expect_file!["../../docs/commands.md"].assert_eq(&page);
}

fn describe(command: &Command, page: &mut String) {
    let name = command.get_bin_name().unwrap_or(command.get_name());
    let depth = if name.matches(' ').count() < 2 { "##" } else { "###" };
    writeln!(page, "\n{depth} {name}\n\n{}.", command.get_about().unwrap().to_string().trim_end_matches('.'))
        .unwrap();
    let own = |arg: &&clap::Arg| {
        !arg.is_hide_set() && !["help", "version", "space", "format"].contains(&arg.get_id().as_str())
    };
    let rows = command.get_arguments().filter(own).filter(|_| !command.has_subcommands()).map(|arg| {
        let words = arg.get_possible_values().into_iter().map(|value| value.get_name().to_owned());
        let choices = Some(words.collect::<Vec<_>>().join(", "))
            .filter(|all| !all.is_empty() && arg.get_action().takes_values());
        let default = arg
            .get_default_values()
            .first()
            .filter(|_| arg.get_action().takes_values())
            .map(|value| format!("[default: {}]", value.display()));
        let parts = arg
            .get_help()
            .map(ToString::to_string)
            .into_iter()
            .chain(choices.map(|all| format!("({all})")))
            .chain(default);
        format!("| `{arg}` | {} |\n", parts.collect::<Vec<_>>().join(" ").replace('<', "\\<"))
            .replace("E|R", "E\\|R")
    });
    let rows: String = rows.collect();
    if !rows.is_empty() {
        write!(page, "\n| Argument | Meaning |\n| --- | --- |\n{rows}").unwrap();
    }
    for each in command.get_subcommands().filter(|each| !each.is_hide_set() && each.get_name() != "help") {
        describe(each, page);
    }
}

#[test]
fn every_setting_is_in_the_manual() {
    let manual = include_str!("../../docs/settings.md");
    assert_eq!(
        keys::ALL.iter().map(|key| key.name).find(|name| !manual.contains(&format!("`{name}`"))),
        None
    );
}

#[test]
fn every_command_in_the_skills_agents_and_docs_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let places = ["skills", "agents", "docs", "examples", "readme.md"]
        .map(|place| walkdir::WalkDir::new(root.join(place)));
    let pages = places
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().into_path())
        .filter(|file| file.extension().is_some_and(|end| end == "md"));
    let (programs, mut parsed, mut faults) = (programs(), 0, Vec::new());
    for page in pages {
        for (words, whole) in commands_in(&std::fs::read_to_string(&page).unwrap()) {
            let Some(program) = programs.iter().find(|program| program.get_name() == words[0]) else {
                continue;
            };
            parsed += 1;
            let fault = program
                .clone()
                .try_get_matches_from(&words)
                .err()
                .filter(|error| !is_excusable(error, whole));
            faults.extend(
                fault.map(|error| format!("{}: {}: {}", page.display(), words.join(" "), error.kind())),
            );
        }
    }
    assert_eq!(faults, [""; 0]);
    assert!(parsed > 200, "only {parsed} commands were found");
}

/// The words of each command, and whether it stands in a block of shell, where it must be whole.
fn commands_in(markdown: &str) -> Vec<(Vec<String>, bool)> {
    let mut found = Vec::new();
    for (index, part) in markdown.split("```").enumerate() {
        if index % 2 == 0 {
            let spans =
                part.split('`').skip(1).step_by(2).filter_map(shlex::split).filter(|words| !words.is_empty());
            found.extend(spans.map(|words| (words, false)));
        } else if let Some(script) = part.strip_prefix("sh\n") {
            // The grammar drops a lone dash before a here-document.
            found.extend(
                Script::read(&script.replace(" - <<", " FILE <<"))
                    .calls
                    .into_iter()
                    .map(|call| ([vec![call.program], call.args].concat(), true)),
            );
        }
    }
    found
}

/// A sentence may name a command without its arguments, and a word in capitals stands for any value.
fn is_excusable(error: &clap::Error, whole: bool) -> bool {
    let value = error.get(ContextKind::InvalidValue).map(ToString::to_string);
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => true,
        ErrorKind::MissingRequiredArgument
        | ErrorKind::MissingSubcommand
        | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => !whole,
        ErrorKind::InvalidValue | ErrorKind::ValueValidation => {
            value.is_some_and(|value| !value.contains(char::is_lowercase) && (!whole || !value.is_empty()))
        }
        _ => false,
    }
}

#[test]
fn the_manifests_have_the_packages_version() {
    for manifest in [
        "plugin.json",
        ".claude-plugin/plugin.json",
        ".codex-plugin/plugin.json",
        "gemini/gemini-extension.json",
    ] {
        let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(manifest)).unwrap();
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&text).unwrap()["version"],
            env!("CARGO_PKG_VERSION"),
            "{manifest}"
        );
    }
}
