//! Plans, rosters, powers and the mail boundary.

use serde_json::json;

use super::{Crew, PLAN};
use crate::support::{column, text};

#[test]
fn a_plan_as_people_type_it_reads_like_a_clean_one() {
    let crew = Crew::new(
        "\u{feff}Mission: m\r\n\r\nCHECKS: true\r\nTasks:\r\n- ID: 1\r\n  Title: 404\r\n  Criteria:\r\n  - returns: 429\r\n- id: 2\r\n  title: b\r\n  Depends-On: 1\r\n  assignedTo: ADA\r\n",
    );
    let (first, second) = (crew.task("1"), crew.task("2"));
    assert_eq!(
        json!([first["title"], first["criteria"], first["checks"]]),
        json!(["404", ["returns: 429"], ["true"]])
    );
    assert_eq!(json!([second["dependsOn"], second["assignedTo"]]), json!([["1"], "ada"]));
}

#[test]
fn a_bad_plan_is_refused_whole_and_names_its_fault() {
    let crew = Crew::unformed();
    let before = crew.stored_files();
    let bomb: String = (1..30).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}, *k{0}]\n", n - 1)).collect();
    let cases = [
        ("tasks: [{id: a, title: x}, {id: A, title: y}]", 1, "duplicate-task", "id A"),
        (
            "tasks: [{id: a, title: x, depends: b}]",
            1,
            "bad-plan",
            "task a: unknown key \"depends\"; did you mean depends_on",
        ),
        ("tasks: [{id: a, title: x, depends_on: b}]", 1, "unknown-dependency", "a depends on b"),
        ("tasks: [{id: a, title: x, assigned_to: zed}]", 1, "unknown-assignee", "task a"),
        (
            "tasks: [{id: a, title: x, depends_on: b}, {id: b, title: y, depends_on: a}]",
            3,
            "dependency-cycle",
            "a → b → a",
        ),
        ("mission: m\ntasks:\n- id: a\n title: [", 1, "bad-plan", "line 4"),
        (&format!("k0: &k0 x\n{bomb}"), 1, "bad-plan", "limit"),
    ];
    for (plan, exit, code, said) in cases {
        assert!(crew.forming(plan).fails(exit, code).contains(said), "{plan}");
    }
    crew.by("boss", "team form --member ada=developer").fails(3, "team-size");
    crew.by("boss", "team form --member ada=developer --member boss=reviewer").fails(3, "bad-roster");
    crew.forming(PLAN).args("--lead rev").fails(3, "bad-roster");
    assert_eq!(crew.stored_files(), before);
}

#[test]
fn each_role_has_its_powers_and_no_more() {
    let crew = Crew::unformed();
    crew.forming(PLAN).args("--lead bo").ok();
    let team = text(&crew.cmd("legion team show").json()["id"]);
    crew.by("boss", "task add --title Unassigned").ok();
    let refused = [
        ("boss", "task claim T1", "not-member"),
        ("boss", "task defer T1", "not-council"),
        ("bo", "task add --title x", "not-orchestrator"),
        ("bo", "task amend T1 --criterion ''", "not-orchestrator"),
        ("bo", "team enroll outsider=tester", "not-orchestrator"),
        ("bo", "team dissolve", "not-orchestrator"),
        ("ada", "task assign T3 ada", "not-lead"),
        ("ada", "team pause", "not-lead"),
        ("ada", "task claim T3", "not-assigned"),
        ("rev", "task claim T1", "not-assigned"),
        ("ada", "team form --member outsider=developer --member bo=reviewer", "member-forms-team"),
        ("outsider", &format!("task list --team {team}"), "not-in-team"),
        ("outsider", "team form --member ada=developer --member bo=reviewer", "already-in-team"),
    ];
    for (who, line, rule) in refused {
        crew.by(who, line).fails(3, rule);
    }
    crew.by("bo", "task assign T3 ada").ok();
    crew.by("bo", "team pause").ok();
    crew.by("ada", "task claim T3").fails(3, "team-paused");
    crew.by("bo", "team resume").ok();
    crew.submit("bo", "T1");
    crew.review("T1", "--verdict pass", "").ok();
    crew.by("bo", "task accept T1").fails(3, "self-review");
    crew.by("bo", "unit close ada --keep-worktree").ok();
}

#[test]
fn mail_stays_inside_an_active_team_and_cannot_be_deleted() {
    let crew = Crew::new(PLAN);
    crew.cmd("legion unit register --standing --handle operator").ok();
    assert!(crew.by("ada", "send --to outsider --body x").fails(3, "team-boundary").contains("boss"));
    crew.by("outsider", "send --to ada --body x").fails(3, "team-boundary");
    crew.by("outsider", "send --to ada --body x --from boss").fails(3, "team-boundary");
    for (from, to) in [("ada", "operator,council"), ("boss", "outsider"), ("outsider", "boss")] {
        crew.send(from, to, "fine");
    }
    let id = crew.send("ada", "@team", "all hands");
    assert_eq!(column(&crew.by("ada", &format!("mail status {id}")).json(), "handle"), ["boss", "bo", "rev"]);
    crew.by("bo", &format!("mail delete {id}")).fails(3, "team-mail-kept");
    crew.by("boss", "team dissolve --force --reason done").ok();
    crew.send("ada", "outsider", "free");
}

#[test]
fn a_managers_sub_team_keeps_the_checks_and_dissolves_first() {
    let crew = Crew::unformed();
    let parent = text(&crew.forming(PLAN).args("--manager ada").json()["id"]);
    crew.register(&["x", "y"]);
    let form = || crew.by("ada", "team form --mission part --member x=developer --member y=reviewer");
    let child = form().json();
    assert_eq!(json!([child["parent"], child["checks"]]), json!([parent, ["test ! -e broken"]]));
    form().fails(3, "sub-team-open");
    crew.send("x", "ada", "up one");
    crew.by("x", "send --to boss --body x").fails(3, "team-boundary");
    crew.by("boss", "team dissolve --force --reason r").fails(3, "sub-team-open");
    crew.by("ada", "team dissolve").ok();
    crew.by("boss", "team dissolve --force --reason r").ok();
}

#[test]
fn a_member_gets_its_roster_card_and_its_compaction_is_reported() {
    let crew = Crew::new(PLAN);
    crew.by("ada", "task claim T1").ok();
    for event in ["session-start", "session-start-compact"] {
        let said = crew.hook(&format!("claude/{event}"), "c").by("ada").says();
        assert!(
            said.contains("Ship it")
                && said.contains("T1 ada, in_progress")
                && said.contains("task submit T1"),
            "{said}"
        );
    }
    assert_eq!(crew.kinds("boss"), ["member_compacted"]);
    assert_eq!(crew.cmd("fleet missions").json()[3]["task"]["id"], "T1");
}

#[test]
fn a_hand_edit_is_set_aside_and_can_be_adopted_but_not_its_status() {
    let crew = Crew::new(PLAN);
    let file = text(&crew.by("boss", "team show").json()["tasksFile"]);
    let edited =
        std::fs::read_to_string(&file).unwrap().replace("pending", "complete").replace("Second", "Better")
            + "  - {id: T9, title: New}\n";
    std::fs::write(&file, &edited).unwrap();
    let listed = crew.by("ada", "task list --format json").ok();
    assert_eq!(column(&listed.json(), "title"), ["First", "Second"]);
    let aside = listed.stderr.lines().next().unwrap().rsplit(' ').next().unwrap();
    assert_eq!(std::fs::read_to_string(aside).unwrap(), edited);
    crew.by("boss", &format!("task import {aside}")).ok();
    let tasks = crew.by("boss", "task list").json();
    assert_eq!(
        (column(&tasks, "title"), column(&tasks, "status")),
        (["First", "Better", "New"].map(String::from).into(), vec!["pending".to_owned(); 3])
    );
    assert!(crew.by("boss", "task graph").ok().stdout.contains("T1 --> T2"));
}
