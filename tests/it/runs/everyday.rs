//! The things that a person ordinarily wants of a run.

use serde_json::json;

use super::{CHAIN, PASS, WORK, by_turn};
use crate::support::{World, column, text, until, write};

const ASK: &str = "legion task block $LEGION_TASK --reason 'Which rate applies?'";
const NAMED: &str = "tasks: [{id: add-tax, title: Add tax}, {id: add-tips, title: Add tips}, {id: total, title: Total a cart}]";

/// A project whose settings name the scripts, so that it needs no plan.
fn project(developer: &str) -> World {
    let w = World::planned(developer, PASS, "");
    w.cmd("legion config set roles '{developer: {command: developer}, reviewer: {command: reviewer}}'").ok();
    w.cmd("legion config set checks true").ok();
    w
}

/// A run in which `add-tax` has asked a question, and the others have landed.
fn waiting() -> World {
    let w = World::planned(&by_turn(&format!("add-tax,1) {ASK};; *) {WORK};;")), PASS, NAMED);
    w.cmd("fleet run ../plan.yaml --mux headless --max 1").fails(3, "needs-council");
    w
}

#[test]
fn only_takes_what_the_chosen_tasks_depend_on_and_the_rest_comes_later() {
    let w = World::planned(WORK, PASS, CHAIN);
    w.cmd("fleet run ../plan.yaml --mux headless --only T9").fails(1, "unknown-task");
    assert_eq!(
        w.cmd("fleet run ../plan.yaml --mux headless --only t2").json()["landed"],
        json!(["T1", "T2"])
    );
    assert_eq!(w.cmd("fleet run ../plan.yaml --mux headless").json()["landed"], json!(["T3"]));
}

#[test]
fn part_of_a_list_is_not_built_again_with_the_whole() {
    let w = project(WORK);
    write(
        &w.home.join("TODO.md"),
        "# Shop\n## A\n- [ ] One\n- [ ] Two\n- [ ] Test it\n## B\n- [ ] Three\n- [ ] Test it\n",
    );
    write(&w.home.join("copy.md"), "# Shop\n## A\n- [ ] Two\n");
    w.cmd("fleet run - --mux headless").stdin("- [ ] One\n- [ ] Test it\n").ok();
    w.cmd("fleet run ../copy.md --mux headless").ok();
    // Without its heading, nothing says which "Test it" was meant.
    let landed = w.cmd("fleet run ../TODO.md --mux headless").json()["landed"].clone();
    assert_eq!(landed, json!(["test-it", "three", "test-it-b"]));
}

#[test]
fn one_task_needs_no_list() {
    let w = project(&format!("cp $LEGION_BRIEF $HOME/brief; {WORK}"));
    let run = w.cmd("fleet run --mux headless --task").arg("Fix the login bug\nIt gives 500.").json();
    assert_eq!(run["landed"], json!(["fix-the-login-bug"]));
    assert!(w.sh("cat ../brief").contains("It gives 500."));
}

#[test]
fn the_model_and_the_seats_are_chosen_for_a_run_or_for_the_project() {
    let w = World::new();
    for harness in ["claude", "codex"] {
        w.stand_in(harness, "exit 0");
    }
    let roles = |flags: &str| {
        w.cmd(&format!("fleet init --check 'test -s readme' {flags}")).run();
        w.cmd("legion config get roles").json()["value"].clone()
    };
    let first = roles("--model opus --seats 4");
    assert_eq!((&first["developer"]["model"], &first["developer"]["count"]), (&json!("opus"), &json!(4)));
    assert_eq!(first["reviewer"]["model"], json!(null));
    let second = roles("--model sonnet --model reviewer=gpt-5 --seats reviewer=2");
    assert_eq!((&second["developer"]["model"], &second["developer"]["count"]), (&json!("sonnet"), &json!(4)));
    assert_eq!((&second["reviewer"]["model"], &second["reviewer"]["count"]), (&json!("gpt-5"), &json!(2)));

    let w = World::planned(ASK, PASS, &super::tasks(5));
    let first_wave = w.cmd("fleet run ../plan.yaml --mux headless --dry-run --seats 4").json();
    assert_eq!(column(&first_wave["spawns"], "task"), ["T1", "T2", "T3", "T4"]);
    w.cmd("fleet run ../plan.yaml --mux headless --model opus").fails(3, "needs-council");
    w.cmd("fleet resume").fails(3, "needs-council");
    assert!(!w.cmd("legion team log").ok().stdout.contains("plan was changed"));
    w.cmd("fleet run --seats 0").fails(2, "usage");
}

#[test]
fn a_waiting_run_is_seen_answered_and_resumed_by_the_beginnings_of_ids() {
    let w = waiting();
    let status = w.cmd("fleet").json();
    assert_eq!((&status["teams"][0]["landed"], &status["teams"][0]["running"]), (&json!(2), &json!(false)));
    assert_eq!(w.cmd("fleet jump add-ta").json(), status["needs"]);
    assert!(w.cmd("fleet diff add").fails(1, "unknown-task").contains("add-tax, add-tips"));
    assert!(w.cmd("legion unit read tot").ok().stdout.contains("total"));

    let added = "fleet add 'Round it' --description 'To cents' --criterion 'Half goes up' --after add-ta";
    let id = text(&w.cmd(added).json()["id"]);
    let task = w.cmd(&format!("legion task show {id}")).json();
    assert_eq!((&task["dependsOn"], &task["criteria"]), (&json!(["add-tax"]), &json!(["Half goes up"])));

    w.cmd("fleet decide add-ta --answer 20").ok();
    w.assert_clean(&w.cmd("fleet resume").json());
    assert!(text(&w.cmd("fleet diff --stat").json()["diff"]).contains("4 files changed"));
}

#[test]
fn cancelling_all_ends_a_run_that_is_at_work() {
    let w = World::planned(&by_turn(&format!("T1,*) {WORK};; *) sleep 600;;")), PASS, CHAIN);
    let dispatcher = w.cmd("fleet run ../plan.yaml --mux headless").start();
    until("T2 to start", || w.turns("developer T2") == 1 && w.team_log().contains("T1 is complete"));
    assert_eq!(w.cmd("fleet cancel --all").json()["cancelled"], json!(["T2", "T3"]));
    assert!(!crate::support::Ran::of(dispatcher).stderr.contains("error:"));
    let status = w.cmd("fleet status").json();
    assert_eq!((&status["needs"], &status["ships"]), (&json!([]), &json!([])));
    assert_eq!(w.sh("git worktree list | wc -l; ls"), "1\nT1\nreadme");
    w.cmd("fleet cancel --all").ok();
}

#[test]
fn the_main_commands_at_80_columns() {
    let w = waiting();
    let mut screens = String::new();
    for line in [
        "fleet --help",
        "legion --help",
        "fleet",
        "fleet needs",
        "fleet report",
        "fleet missions",
        "fleet jump total",
        "fleet diff --stat",
        "legion task list",
        "fleet resume",
        "fleet cancel add",
        "fleet cancel --all",
        "fleet",
    ] {
        let ran = w.cmd(line).args("--format table").env("COLUMNS", "80").run();
        assert_eq!(ran.stdout.lines().find(|line| line.chars().count() > 80), None);
        screens += &format!("$ {line}\n{}{}\n", ran.stdout, ran.stderr);
    }
    let filters = vec![
        (r"TM-\d{8}-\w{11}", "TM-00000000-00000000000"),
        (r"\bD-\w+", "D-00000000"),
        (r"\b(add-tax|add-tips|total)-[0-9a-f]{3}\b", "$1-000"),
        (r"(?s)The tasks' time: .*?\.\n(To shorten it most.*?`\.\n)?", "The tasks' time: 0s.\n"),
        (r"\b\d+s( ago)?\b|\bnow$", "0s"),
        (r"(?m)^since .*", "since"),
        (r"\d:\d\d ", "0:00 "),
    ];
    insta::with_settings!({filters => filters, omit_expression => true}, { insta::assert_snapshot!(screens) });
}
