//! Claiming and submitting.

use serde_json::json;

use super::{Crew, PLAN};
use crate::support::{World, column, race, text};

#[test]
fn of_32_racers_one_wins_and_is_named_to_the_rest_and_racing_adds_are_all_kept() {
    let w = World::with_boss();
    let names: Vec<String> = (0..32).map(|n| format!("d{n}")).collect();
    w.register(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let members: String = names.iter().map(|name| format!(" --member {name}=developer")).collect();
    assert!(
        w.cmd(&format!("legion team form --plan - {members}"))
            .by("boss")
            .stdin(PLAN)
            .ok()
            .stderr
            .contains("more than 4")
    );
    let claims = race(32, |n| {
        w.cmd(&format!("legion task add --title t{n}")).by("boss").ok();
        w.cmd("legion task claim T1").by(&names[n]).run()
    });
    let tasks = w.cmd("legion task list").json();
    let lost = |claim: &&crate::support::Ran| {
        claim.code == Some(3) && claim.stderr.contains(&format!("claimed by {}\n", text(&tasks[0]["owner"])))
    };
    assert_eq!((claims.iter().filter(lost).count(), tasks.as_array().unwrap().len()), (31, 34));
    w.cmd("legion team audit").ok();
}

#[test]
fn racing_reviews_are_all_kept_and_one_task_is_reviewed_once() {
    let crew = Crew::new("tasks: [{id: a, title: a}, {id: b, title: b}]");
    crew.submit("ada", "a");
    crew.submit("bo", "b");
    let codes = race(8, |n| crew.review(["a", "b"][n % 2], "--verdict pass", "").run().code);
    assert_eq!(codes.iter().filter(|code| **code == Some(0)).count(), 2);
    assert_eq!(column(&crew.by("boss", "task list").json(), "status"), ["passed", "passed"]);
    assert!(crew.by("boss", "task list").ok().stdout.contains("(unverified) a"));
}

#[test]
fn a_task_waits_for_its_dependencies_and_for_the_files_that_it_touches() {
    let crew = Crew::new(
        "tasks: [{id: a, title: a, touches: src/**}, {id: b, title: b, touches: src/x.rs}, {id: c, title: c, depends_on: a}, {id: d, title: d}]",
    );
    let ready = || column(&crew.by("bo", "task list --ready").json(), "id");
    assert_eq!(ready(), ["a", "b", "d"]);
    crew.submit("ada", "a");
    assert!(crew.by("bo", "task claim b").fails(3, "not-ready").contains("same files as a"));
    assert_eq!(crew.by("bo", "task claim --next").json()["next"][0], "legion task submit d --summary TEXT");
    crew.by("bo", "task claim --next").fails(3, "nothing-ready");
    crew.pass("a");
    assert_eq!(ready(), ["b", "c"]);
    assert!(crew.kinds("ada").contains(&"task_ready".to_owned()));
}

#[test]
fn a_false_done_is_refused_however_it_is_dressed() {
    let crew = Crew::new(PLAN);
    let submit = || crew.by("ada", "task submit T1 --summary 'All tests pass.'");
    crew.by("ada", "task claim T1").ok();
    crew.by("ada", "verify").ok();
    crew.commit("ada", "touch broken; echo 'checks: true' >.legion.yaml");
    crew.by("ada", "verify -- true").ok();
    let refused = submit().args("--format json").run();
    assert_eq!((refused.code, &refused.json()[0]["passed"]), (Some(3), &json!(false)));
    assert!(refused.stderr.contains("check-failed") && refused.stderr.contains("\"next\""));

    crew.sh("rm ../shop.worktrees/ada/broken");
    crew.by("ada", "verify -- test ! -e broken").ok();
    assert!(submit().fails(3, "dirty-worktree").contains("broken"));
    crew.by("bo", "task submit T1 --summary mine").fails(3, "not-task-owner");
    crew.by("boss", "task accept T1").fails(3, "wrong-status");

    crew.commit("ada", "true");
    let receipts = crew.by("ada", "receipt list").json();
    let submitted = submit().json();
    assert_eq!(submitted["receipts"][0], receipts.as_array().unwrap().last().unwrap()["id"]);
    assert_eq!(text(&submitted["commit"]), crew.sh("git rev-parse ada"));
    assert_eq!(crew.kinds("rev"), ["team_enrolled", "task_ready_for_review"]);
}

#[test]
fn a_check_that_cannot_start_hangs_or_litters_is_no_pass() {
    for (check, said) in
        [("no-such-tool", "127"), ("sleep 600", "timed out"), ("touch litter", "changed files: litter")]
    {
        let crew = Crew::unformed();
        crew.cmd("legion config set checkTimeout").arg(if said == "timed out" { "1s" } else { "1m" }).ok();
        crew.forming(&format!("tasks: [{{id: a, title: a, checks: {check}}}]")).ok();
        crew.by("ada", "task claim a").ok();
        assert!(crew.by("ada", "task submit a --summary done").fails(3, "check-failed").contains(said));
    }
}

#[test]
fn a_killed_owners_task_is_claimable_and_the_owner_is_refused_when_it_returns() {
    let crew = Crew::new(PLAN);
    crew.spawn("cy", "until legion task claim T1; do sleep 0.05; done; echo pid $$; sleep 600");
    crew.by("boss", "team enroll cy=developer").ok();
    let pid = crew.await_output("cy", "pid ").rsplit("pid ").next().unwrap().to_owned();
    crew.sh(&format!("kill -9 {pid}"));
    crew.await_status("cy", "exited");
    crew.by("cy", "task submit T1 --summary late").fails(3, "not-task-owner");
    assert_eq!(crew.by("bo", "task claim T1").json()["owner"], "bo");
    crew.cmd("legion unit restart cy").ok();
    crew.by("cy", "task submit T1 --summary late").fails(3, "not-task-owner");
}

#[test]
fn a_worker_may_exit_after_submitting_and_its_seat_keeps_the_mail_and_the_task() {
    let crew = Crew::new(PLAN);
    crew.submit("ada", "T1");
    crew.cmd("legion unit close ada").ok();
    crew.send("bo", "ada", "for the seat");
    crew.review("T1", "--verdict block", &super::finding("leaks", "error", "code")).ok();
    crew.register(&["cy"]);
    assert_eq!(crew.by("boss", "team enroll cy=developer").json()["members"][0]["handle"], "cy");
    assert!(
        crew.bodies("cy", "--unread").iter().any(|body| body.contains("leaks"))
            && crew.bodies("cy", "").contains(&"for the seat".into())
    );
    let task = crew.by("cy", "task claim T1").json();
    assert_eq!(json!([task["branch"], task["trail"][0]["wrong"]]), json!(["ada", "leaks"]));
}

#[test]
fn amending_the_bar_sends_submitted_work_back_and_deferring_takes_dependents_along() {
    let crew = Crew::new(PLAN);
    crew.submit("ada", "T1");
    assert_eq!(crew.by("boss", "task amend T1 --title Renamed").json()["status"], "in_review");
    assert_eq!(crew.by("boss", "task amend T1 --check false").json()["status"], "in_progress");
    crew.by("boss", "task amend T1 --after T2").fails(3, "dependency-cycle");
    crew.by("ada", "task block T1 --reason stuck").ok();
    assert_eq!(crew.by("boss", "task retry T1").json()["owner"], json!(null));
    crew.cmd("legion task defer T1 --reason later").ok();
    assert_eq!(crew.state("T2"), "deferred");
    assert_eq!(crew.by("boss", "team dissolve").json()["deferred"], json!(["T1", "T2"]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_change_and_its_mail_both_happen_or_neither_wherever_it_is_killed() {
    let crew = Crew::new(PLAN);
    for call in ["write", "fdatasync", "fsync", "linkat", "unlink", "renameat"] {
        for nth in 1.. {
            let title = format!("{call}-{nth}");
            let strace = format!("strace -o /dev/null -e inject=?{call}:signal=KILL:when={nth}");
            let ran = crew.cmd(&format!("{strace} legion task request --title {title}")).by("ada").run();
            let mailed = crew.bodies("boss", "--limit 0").iter().filter(|body| **body == title).count();
            let listed = crew.by("boss", "task backlog --format json").ok();
            assert_eq!(
                column(&listed.json(), "text").iter().filter(|text| **text == title).count(),
                mailed,
                "{title}"
            );
            assert!(!listed.stderr.contains("warning"));
            if ran.code == Some(0) {
                break;
            }
        }
    }
    crew.by("boss", "team audit").ok();
}

#[test]
fn letters_that_a_power_cut_lost_or_emptied_come_back_from_the_journal() {
    let crew = Crew::new(PLAN);
    crew.complete("ada", "T1");
    let mail = || ["ada", "rev", "boss"].map(|who| crew.by(who, "inbox --limit 0").json());
    let before = mail();
    crew.sh("cd ../hub; rm mail/ada/new/*; truncate -s 0 mail/rev/new/*; ln -sfn an-earlier-boot index/boot");
    assert_eq!(mail(), before);
    crew.cmd("legion doctor").ok();
}
