//! The gate, dissolution, the envelope and the audit.

use serde_json::json;

use super::{Crew, PLAN, finding};
use crate::support::{column, text};

#[test]
fn an_action_message_holds_the_gate_until_it_is_answered_or_its_task_moves_on() {
    let crew = Crew::new("tasks: {id: T1, title: Only}");
    crew.by("boss", "send --to ada --requires-action --thread T1 --body 'Take this.'").ok();
    crew.complete("ada", "T1");
    crew.by("boss", "team gate").ok();
    let id = text(&crew.by("rev", "send --to ada --requires-action --body Why?").json()["id"]);
    assert!(crew.by("boss", "team gate").fails(3, "gate-failed").contains(&id));
    crew.by("bo", &format!("send --reply-to {id} --body 'Not mine to say.'")).ok();
    crew.by("boss", "team gate").fails(3, "gate-failed");
    crew.by("ada", &format!("send --reply-to {id} --body Because.")).ok();
    assert_eq!(crew.by("boss", "team dissolve").json()["status"], "dissolved");
}

#[test]
fn two_corrections_with_work_between_end_degraded_and_what_is_left_can_be_run_again() {
    let crew = Crew::new(PLAN);
    let dissolve = || {
        let ran = crew.by("boss", "team dissolve --format json").run();
        json!([ran.code, ran.json()["status"], ran.json()["corrections"]])
    };
    assert_eq!([dissolve(), dissolve()], [json!([3, "correcting", 1]), json!([3, "correcting", 1])]);
    crew.complete("ada", "T1");
    assert_eq!(dissolve(), json!([3, "correcting", 2]));
    crew.submit("bo", "T2");
    crew.review("T2", "--verdict block", &finding("It drops the last row", "error", "code")).ok();
    let ended = crew.by("boss", "team dissolve --out ../envelope.md").json();
    assert_eq!(ended["status"], "degraded");
    crew.cmd("legion envelope check ../envelope.md").ok();

    let envelope = crew.by("outsider", &format!("envelope show {}", text(&ended["team"]))).ok().stdout;
    let filters = vec![
        (r"TM-\d+-\w+", "[team]"),
        (r"R-\w+-\w+", "[receipt]"),
        (r"Commit \w{12}", "Commit [commit]"),
        (r#""?/[\w/]*/lg\w+"#, "[home]"),
        (r#"shop""#, "shop"),
    ];
    insta::with_settings!({filters => filters}, { insta::assert_snapshot!(envelope) });
    crew.by("ada", &format!("task claim T2 --team {}", text(&ended["team"]))).fails(3, "team-dissolved");

    crew.forming(&std::fs::read_to_string(text(&ended["unfinished"])).unwrap()).ok();
    assert_eq!(column(&crew.by("bo", "task list --ready").json(), "id"), ["T2"]);
    assert!(text(&crew.task("T2")["description"]).contains("It drops the last row"));
}

#[test]
fn a_mean_below_the_highest_threshold_reopens_the_tasks_at_fault() {
    let crew = Crew::unformed();
    let plan = "tasks: [{id: a, title: a}, {id: b, title: b, assigned_to: tester}]";
    crew.by("boss", "team form --plan - --member ada=developer --member bo=tester --member rev=reviewer")
        .stdin(plan)
        .ok();
    let warnings = |count: usize| {
        ["naming", "a stale comment", "dead code"].map(|what| finding(what, "warning", "code"))[..count]
            .concat()
    };
    for (who, task, count) in [("ada", "a", 3), ("bo", "b", 1), ("", "FINAL", 3)] {
        if !who.is_empty() {
            crew.submit(who, task);
        }
        crew.review(task, "--verdict warn", &warnings(count)).ok();
        crew.by("boss", &format!("task accept {task}")).ok();
    }
    assert!(crew.by("boss", "team dissolve").fails(3, "gate-failed").contains("mean score is 93, below 95"));
    assert_eq!(
        column(&crew.by("boss", "task list").json(), "status"),
        ["in_progress", "complete", "pending"]
    );
    crew.complete("ada", "a");
    crew.pass("FINAL");
    assert_eq!(crew.by("boss", "team dissolve").json()["status"], "dissolved");
}

#[test]
fn a_forced_end_needs_a_reason_and_a_broken_envelope_is_named() {
    let crew = Crew::new(PLAN);
    crew.by("boss", "team dissolve --force").fails(2, "usage");
    let file = text(&crew.by("boss", "team dissolve --force --reason 'Out of time'").json()["envelope"]);
    let envelope = std::fs::read_to_string(file).unwrap();
    assert!(envelope.contains("outcome: forced") && envelope.contains("Out of time"));
    let check = |text: String| crew.cmd("legion envelope check -").stdin(text);
    check(format!("\u{feff}{}", envelope.replace('\n', "\r\n"))).ok();
    assert!(
        check(envelope.replace("outcome: forced", "outcome: dissolved"))
            .fails(1, "bad-envelope")
            .contains("gate")
    );
    assert!(
        check(envelope.replace("## Gate", &"x\n".repeat(150)))
            .fails(1, "bad-envelope")
            .contains("limit is 150")
    );
}

#[test]
fn the_audit_finds_a_doctored_journal_and_a_missing_receipt() {
    let crew = Crew::new(PLAN);
    crew.submit("ada", "T1");
    crew.review("T1", "--verdict warn", &finding("naming", "warning", "code")).ok();
    crew.sh("rm -r ../hub/index");
    crew.by("ada", "team audit").ok();
    assert!(crew.by("ada", "team log").ok().stdout.contains("T1 reviewed: warn, score 97"));
    crew.sh("cd ../hub; rm receipts/*.json; cd teams/*; sed 's/\"score\":97/\"score\":100/' journal.jsonl >x; mv x journal.jsonl");
    let said = crew.by("boss", "team audit").fails(1, "audit-failed");
    assert!(said.contains("line 4: its events are not") && said.contains("line 3: receipt R-"), "{said}");
    crew.sh("cd ../hub/teams/*; sed '2s/.*/{/' journal.jsonl >x; mv x journal.jsonl");
    assert!(crew.by("boss", "task list").fails(1, "damaged").contains("journal.jsonl is damaged: line 2"));
}
