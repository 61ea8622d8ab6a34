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

/// ada submits T1 and T2 from one branch. T1 is sent back, and fixed on top of T2.
fn interleaved(first: &str) -> Crew {
    let crew = Crew::new(
        "{checks: 'true', tasks: [{id: T1, title: A, touches: one*}, {id: T2, title: B, touches: two, checks: test ! -e one-bad}]}",
    );
    for (task, script) in [("T1", first), ("T2", "echo b >two")] {
        crew.by("ada", &format!("task claim {task}")).ok();
        crew.commit("ada", script);
        crew.by("ada", &format!("task submit {task} --summary First")).ok();
    }
    crew.review("T1", "--verdict block", &super::finding("Wrong", "error", "code")).ok();
    crew
}

#[test]
fn tasks_that_alternate_on_one_branch_are_judged_apart_and_land_together() {
    for method in ["merge", "squash", "rebase"] {
        let crew = interleaved("echo a >one");
        crew.cmd(&format!("legion config set land.method {method}")).ok();
        crew.commit("ada", "echo fixed >one");
        crew.by("ada", "task submit T1 --summary Second").ok();
        for (task, file) in [("T1", "one"), ("T2", "two")] {
            assert_eq!(crew.task(task)["flags"], json!([]), "{task}");
            let diff = text(&crew.cmd(&format!("fleet diff {task} --stat")).json()["diff"]);
            assert!(diff.contains(file) && diff.contains("1 file changed"), "{task}: {diff}");
            crew.pass(task);
        }
        crew.cmd("fleet land").ok();
        assert_eq!(crew.sh("cat one two"), "fixed\nb", "{method}");
        assert_eq!(crew.cmd("fleet status").json()["teams"][0]["landed"], 2);
    }
}

#[test]
fn tasks_that_land_together_answer_to_the_checks_of_both() {
    let crew = interleaved("echo a >one");
    crew.commit("ada", "touch one-bad");
    crew.by("ada", "task submit T1 --summary Second").ok();
    crew.pass("T1");
    crew.pass("T2");
    crew.cmd("fleet land").fails(3, "held");
    assert_eq!(crew.sh("ls"), "readme");
}

#[test]
fn rejected_work_is_still_shown_once_another_task_has_passed_on_top_of_it() {
    let crew = interleaved("echo a >one; echo stray >elsewhere");
    crew.pass("T2");
    crew.commit("ada", "echo fixed >one");
    crew.by("ada", "task submit T1 --summary Second").ok();
    assert_eq!(crew.task("T1")["flags"][0]["paths"], json!(["elsewhere"]));
}

#[test]
fn a_reviewer_verifies_the_submitted_commit() {
    let crew = Crew::new("{checks: test -e work, tasks: [{id: T1, title: A}, {id: T2, title: B}]}");
    crew.submit("ada", "T1");
    crew.by("rev", "verify").ok();
    let receipt = crew.by("rev", "verify --format json -- cat work").run().json();
    assert_eq!(receipt["commit"], crew.task("T1")["commit"]);
    crew.submit("bo", "T2");
    crew.by("rev", "verify").fails(1, "ambiguous");
    crew.by("rev", "verify --task T2").ok();
    assert_eq!(crew.sh("git worktree list | wc -l; ls"), "3\nreadme");
}

#[test]
fn ending_before_the_final_review_costs_nothing_and_unmerged_work_is_not_called_landed() {
    let crew = Crew::new(TWO);
    crew.complete("ada", "T1");
    crew.cmd("fleet land").ok();
    crew.complete("ada", "T2");
    assert_eq!(crew.by("boss", "team dissolve").run().code, Some(3));
    crew.pass("FINAL");
    let ended = crew.by("boss", "team dissolve").json();
    assert_eq!((&ended["status"], &ended["corrections"]), (&json!("dissolved"), &json!(0)));
    let envelope = std::fs::read_to_string(text(&ended["envelope"])).unwrap();
    let (landed, rest) = envelope.split_once("## Accepted, but not landed").unwrap();
    assert!(
        landed.contains("- T1: ") && !landed.contains("- T2: ") && rest.trim_start().starts_with("- T2: ")
    );
}

#[test]
fn rework_that_takes_back_another_tasks_work_shows_it() {
    let crew = interleaved("echo a >one");
    crew.pass("T2");
    crew.commit("ada", "echo fixed >one; rm two");
    crew.by("ada", "task submit T1 --summary Second").ok();
    assert!(text(&crew.cmd("fleet diff T1").json()["diff"]).ends_with("\n-b"));
    assert!(crate::support::column(&crew.task("T1")["flags"], "kind").contains(&"reverts".into()));
}

#[test]
fn tasks_that_alternate_in_one_file_each_show_their_own_lines() {
    let crew = Crew::new(TWO);
    crew.sh("seq 30 >list; git add list; git commit -qm list");
    crew.commit("ada", "git merge -q main; touch note");
    for (task, edit, is_rejected) in [
        ("T1", "1s/.*/a/", true),
        ("T2", "20s/.*/b/", true),
        ("T1", "2s/.*/aa/", true),
        ("T2", "21s/.*/bb/", false),
        ("T1", "3s/.*/aaa/", false),
    ] {
        crew.by("ada", &format!("task claim {task}")).ok();
        crew.commit("ada", &format!("sed '{edit}' list >new; mv new list"));
        crew.by("ada", &format!("task submit {task} --summary '{edit}'")).ok();
        if is_rejected {
            let fault = if edit.contains("aa") { "Too slow by far" } else { "Wrong" };
            crew.review(task, "--verdict block", &super::finding(fault, "error", "code")).ok();
        }
    }
    for (task, expected) in [("T1", "+a +aa +aaa"), ("T2", "+b +bb")] {
        let diff = text(&crew.cmd(&format!("fleet diff {task}")).json()["diff"]);
        let added: Vec<_> =
            diff.lines().filter(|line| line.starts_with('+') && !line.starts_with("++")).collect();
        assert_eq!(added.join(" "), expected);
    }
}

#[test]
fn work_on_top_of_a_dropped_task_goes_back_to_be_rebased() {
    let crew = interleaved("echo a >one");
    crew.pass("T2");
    crew.cmd("fleet land").fails(3, "held");
    assert_eq!(crew.state("T2"), "complete");
    crew.cmd("legion task defer T1").ok();
    crew.cmd("fleet land").fails(3, "held");
    crew.cmd("git rebase -q --onto main HEAD~1").dir(crew.worktree("ada")).ok();
    crew.by("ada", "task submit T2 --summary Rebased").ok();
    crew.pass("T2");
    crew.cmd("fleet land").ok();
    assert_eq!(crew.sh("ls"), "readme\ntwo");
}
