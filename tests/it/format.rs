//! A hub of format 1, with every kind of record, must open whole in every later release.
//!
//! The fixture is never changed. Its snapshot may gain keys, and must lose none.

use crate::support::{World, column, fixture, text};

#[test]
fn a_hub_of_format_1_opens_whole() {
    let w = World::new();
    w.sh(&format!("cp -RP {} ../hub; chmod 700 ../hub", fixture("hub-1").display()));
    let mut shown = String::new();
    let mut show = |line: &str| {
        let ran = w.cmd(line).args("--format json").dir(&w.home).ok();
        assert!(!ran.stderr.contains("warning"), "{line}: {}", ran.stderr);
        let value = ran.json();
        let items = value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
        shown += &format!("$ {line}\n{}", items.iter().map(|item| format!("{item}\n")).collect::<String>());
        value
    };
    for unit in column(&show("legion who --all"), "id") {
        for line in ["unit history", "inbox --limit 0 --owner"] {
            show(&format!("legion {line} {unit}"));
        }
    }
    for team in column(&show("legion team list"), "id") {
        for line in ["team show", "team log", "team audit", "trail list", "task backlog"] {
            show(&format!("legion {line} --team {team}"));
        }
        for task in column(&show(&format!("legion task list --team {team}")), "id") {
            show(&format!("legion task show {task} --team {team}"));
        }
    }
    let run = text(&show("legion gov runs")[0]["id"]);
    for line in ["gov status", "gov report", "envelope show"] {
        show(&format!("legion {line} {run}"));
    }
    for line in [
        "inbox",
        "mail thread login",
        "decision list",
        "receipt list",
        "governor status ada",
        "gov posture --unit ada",
        "config get retention",
    ] {
        show(&format!("legion {line}"));
    }
    assert_eq!(
        w.cmd("legion send --to bo --body again --key first").by("ada").json()["body"],
        "Is login ready?"
    );
    w.cmd("legion doctor").ok();

    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r#""lastSeen":"[^"]*""#, r#""lastSeen":"…""#);
    settings.bind(|| insta::assert_snapshot!(shown.replace(w.home.to_str().unwrap(), "~")));
}
