//! Landing the work of a team that is run by hand: only what was reviewed gets through.

use serde_json::json;

use super::Crew;
use crate::support::text;

const TWO: &str = "{checks: 'true', tasks: [{id: T1, title: First}, {id: T2, title: Second}]}";

#[test]
fn a_task_does_not_land_on_its_own_branch() {
    let crew = Crew::new(TWO);
    crew.submit("ada", "T1");
    crew.review("T1", "--verdict pass", "").ok();
    crew.cmd("fleet land").dir(crew.worktree("ada")).fails(3, "held");
    assert_eq!(crew.state("T1"), "passed");
    assert_eq!(crew.cmd("fleet land").json()["landed"], json!(["ada"]));
}

#[test]
fn unreviewed_work_does_not_ride_in_under_a_task_that_passed() {
    let crew = Crew::new(TWO);
    crew.submit("ada", "T1");
    crew.submit("ada", "T2");
    crew.review("T2", "--verdict pass", "").ok();
    assert!(text(&crew.cmd("fleet land --format json").run().json()["held"][0]["reason"]).contains("T1"));
    crew.cmd("legion task defer T1").ok();
    crew.cmd("fleet land ada").fails(3, "held");
    assert_eq!(crew.sh("ls"), "readme");
}

#[test]
fn a_branch_stands_for_its_reviewed_commit_after_the_team_has_ended() {
    let crew = Crew::new("{checks: 'true', tasks: [{id: T1, title: First}]}");
    crew.complete("ada", "T1");
    crew.by("boss", "team dissolve").ok();
    crew.commit("ada", "touch late");
    assert!(crew.cmd("fleet land ada").ok().stderr.contains("left out"));
    assert_eq!(crew.sh("ls"), "readme\nwork");
}

#[test]
fn a_task_cannot_break_the_check_of_one_that_has_landed() {
    let crew =
        Crew::new("tasks: [{id: T1, title: A, checks: test -e work}, {id: T2, title: B, checks: 'true'}]");
    crew.complete("ada", "T1");
    crew.cmd("fleet land").ok();
    crew.commit("bo", "git merge -q main; touch note");
    crew.by("bo", "task claim T2").ok();
    crew.commit("bo", "rm work");
    crew.by("bo", "task submit T2 --summary Tidied").ok();
    crew.review("T2", "--verdict pass", "").ok();
    crew.cmd("fleet land").fails(3, "held");
    assert_eq!(crew.state("T2"), "in_progress");

    crew.sh("git rm -q work; git commit -qm gone");
    crew.commit("bo", "touch more");
    crew.by("bo", "task submit T2 --summary Again").ok();
    crew.review("T2", "--verdict pass", "").ok();
    crew.by("boss", "task amend T1 --check true").fails(3, "wrong-status");
    assert!(crew.cmd("fleet land").ok().stderr.contains("its check no longer holds"));
}

#[test]
fn a_verdict_on_an_earlier_commit_is_refused() {
    let crew = Crew::new(TWO);
    crew.submit("ada", "T1");
    let read = crew.sh("git rev-parse --short=12 ada");
    assert!(text(&crew.by("rev", "inbox --limit 1").json()[0]["body"]).contains(&format!("--commit {read}")));
    crew.by("boss", "task amend T1 --criterion Faster --after '' --reason slow").ok();
    assert!(text(&crew.task("T1")["reason"]).ends_with(": slow"));
    crew.submit("ada", "T1");
    crew.review("T1", &format!("--verdict pass --commit {read}"), "").fails(3, "wrong-status");
    crew.review("T1", &format!("--verdict pass --commit {}", crew.sh("git rev-parse ada")), "").ok();
}
