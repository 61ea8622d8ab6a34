//! What comes back from a pull request, as GitHub really reports it.

use serde_json::{Value, json};

use super::github::GitHub;
use super::{ONE, PASS, WORK, by_turn, tasks};
use crate::support::{World, text};

fn planned(developer: &str, tasks: &str) -> World {
    let w = World::planned(&format!("cp $LEGION_BRIEF $HOME/brief\n{developer}"), PASS, tasks);
    w.configure("");
    w
}

fn review(id: &str, state: &str, body: &str) -> Value {
    json!({"id": id, "author": {"login": "owner"}, "state": state, "body": body})
}

fn check(name: &str, conclusion: &str, minute: u32) -> Value {
    let (url, started) =
        ("https://github.com/acme/shop/actions/runs/8/job/10", format!("2027-01-01T00:{minute:02}:00Z"));
    json!({"__typename": "CheckRun", "name": name, "status": "COMPLETED", "conclusion": conclusion, "detailsUrl": url, "startedAt": started})
}

fn set_checks(forge: &GitHub, checks: Value) {
    let head = forge.by_hand("T1", "git rev-parse origin/$BRANCH");
    forge.edit_pull("T1", |pull| pull["checks"] = json!({head: checks}));
}

#[test]
fn only_a_latest_failure_that_counts_goes_back_and_the_rest_is_reported() {
    let w = planned(WORK, ONE);
    let forge = w.on_github();
    w.running("--pr-each").ok();
    forge.edit(|state| {
        state["answers"] = json!({
            "/repos/acme/shop/branches/main": {"protection": {"required_status_checks": {"contexts": ["test", "audit", "title"]}}},
            "/repos/acme/shop/commits/main/check-runs": {"check_runs": [{"name": "audit", "conclusion": "failure"}]},
        })
    });
    let preview = json!({"__typename": "StatusContext", "context": "preview", "state": "FAILURE"});
    let title = [check("title", "SUCCESS", 2), check("title", "FAILURE", 1)];
    set_checks(
        &forge,
        json!([title[0], title[1], preview, check("audit", "FAILURE", 1), check("slow", "CANCELLED", 1)]),
    );
    w.running("--resume").ok();
    let remarks = w.cmd("fleet report").json()["tasks"][0]["remarks"].to_string();
    let expected =
        ["preview fails, and is not required", "audit fails, as it does on the base", "slow was cancelled"];
    assert!(expected.iter().all(|words| remarks.contains(words)) && !remarks.contains("title"), "{remarks}");
    assert_eq!(w.turns("developer"), 1);

    set_checks(&forge, json!([check("test", "FAILURE", 3)]));
    w.running("--resume").ok();
    assert!(w.sh("cat ../brief").contains("AssertionError: in one job"));
}

#[test]
fn a_reply_brings_what_it_answers_and_nothing_that_is_settled() {
    let w = planned(WORK, ONE);
    let forge = w.on_github();
    w.running("--pr-each").ok();
    forge.edit_pull("T1", |pull| {
        pull["reviews"] =
            json!([review("R1", "CHANGES_REQUESTED", "Withdrawn"), review("R2", "APPROVED", "")]);
        pull["comments"] =
            json!([{"id": "C1", "author": {"login": "owner"}, "body": "Hidden", "isMinimized": true}]);
    });
    w.running("--resume").ok();
    assert_eq!(w.turns("developer"), 1);

    forge.edit_pull("T1", |pull| pull["reviews"].as_array_mut().unwrap().push(review("R3", "COMMENTED", "")));
    let comment = |id: u32, by: &str, review: u32, body: &str| json!({"id": id, "user": {"login": by}, "pull_request_review_id": review, "path": "T1", "line": null, "original_line": 7, "diff_hunk": "@@ -0,0 +1 @@\n+the code", "body": body});
    let mut comments = [
        comment(1, "owner", 2, "An old nit"),
        comment(2, "bot[bot]", 9, "This may overflow"),
        comment(3, "owner", 3, "Good catch"),
        comment(4, "owner", 3, "Resolved since"),
    ];
    (comments[2]["in_reply_to_id"], comments[3]["resolved"]) = (2.into(), true.into());
    forge.edit(|state| state["comments"] = json!(comments));
    w.running("--resume").ok();
    let brief = w.sh("cat ../brief");
    assert!(
        ["T1:7", "Good catch", "+the code", "a third party", "may overflow"]
            .iter()
            .all(|words| brief.contains(words)),
        "{brief}"
    );
    assert!(
        !["Withdrawn", "Hidden", "old nit", "Resolved since"].iter().any(|words| brief.contains(words)),
        "{brief}"
    );
}

#[test]
fn friendly_comments_are_no_loop() {
    let w = planned(
        &by_turn(&format!(
            "T1,1) {WORK} ;; *) legion task submit T1 --summary thanks --no-change 'Nothing is asked' ;;"
        )),
        ONE,
    );
    let forge = w.on_github();
    w.running("--pr-each").ok();
    let head = forge.by_hand("T1", "git rev-parse origin/$BRANCH");
    for said in 1..=3 {
        forge.edit_pull("T1", |pull| {
            pull["reviews"] = (0..said).map(|n| review(&format!("R{n}"), "COMMENTED", "Nice")).collect()
        });
        assert_eq!(w.running("--resume").json()["status"], "proposed");
    }
    w.assert_uncharged();
    assert_eq!((w.turns("developer"), forge.by_hand("T1", "git rev-parse origin/$BRANCH")), (4, head));
    forge.merge("T1");
    w.assert_clean(&w.running("--resume").json());
    assert_eq!(w.outcomes(), ["landed"]);
}

#[test]
fn each_is_followed_on_its_own_and_one_that_stays_unreadable_is_a_question() {
    let w = planned(WORK, &tasks(2));
    let forge = w.on_github();
    w.running("--pr-each").ok();
    forge.edit(|state| state["fineGrained"] = true.into());
    forge.edit_pull("T1", |pull| pull["unreadable"] = true.into());
    forge.merge("T2");
    let ran = w.running("--resume").run();
    assert!(ran.code == Some(3) && ran.stderr.matches("cannot read checks").count() == 1, "{ran:?}");
    assert!(text(&w.cmd("fleet needs").json()[0]["question"]).contains("T1 cannot be read"));
    assert_eq!(w.outcomes(), ["needs you", "landed"]);
    forge.edit_pull("T1", |pull| pull["unreadable"] = false.into());
    assert_eq!(w.running("--resume").json()["status"], "proposed");
}

#[test]
fn a_fix_for_one_in_a_merge_queue_waits_alone() {
    let w = planned(WORK, &tasks(2));
    let forge = w.on_github();
    w.running("--pr-each").ok();
    w.stand_in(
        "update",
        "case $1 in *-T1) echo 'error: GH006: Protected branch update failed' >&2; exit 1 ;; esac",
    );
    w.sh("mv ../bin/update ../forge/acme/shop.git/hooks");
    for task in ["T1", "T2"] {
        forge.edit_pull(task, |pull| pull["reviews"] = json!([review("R1", "COMMENTED", "More")]));
    }
    let lines =
        || ["T1", "T2"].map(|task| forge.by_hand(task, &format!("git show origin/$BRANCH:{task} | wc -l")));
    assert!(w.running("--resume").ok().stderr.contains("merge queue"));
    assert_eq!(lines(), ["1", "2"]);
    w.sh("rm ../forge/acme/shop.git/hooks/update");
    w.running("--resume").ok();
    assert_eq!((lines(), w.turns("developer")), (["2".to_owned(), "2".to_owned()], 4));
}

#[test]
fn when_one_is_merged_its_siblings_are_checked_on_the_new_upstream() {
    let mend = "for branch in $(grep -o 'Start with `git merge [^`]*' $LEGION_BRIEF | cut -d' ' -f5); do git merge -q --no-edit $branch; touch mended; done";
    let w = planned(&format!("{mend}\n{WORK}"), &tasks(3));
    let forge = w.on_github();
    w.configure("checks: ['test ! -e T1 -o ! -e T2 -o -e mended']");
    w.running("--pr-each").ok();
    let sound = forge.by_hand("T3", "git rev-parse origin/$BRANCH");
    forge.merge("T1");
    w.running("--resume").ok();
    assert_eq!(forge.by_hand("T2", "git ls-tree --name-only origin/$BRANCH | xargs"), "T1 T2 mended readme");
    assert_eq!((w.turns("developer"), forge.by_hand("T3", "git rev-parse origin/$BRANCH")), (4, sound));
    w.assert_uncharged();
}

#[test]
fn an_organizations_fork_is_opened_through_the_api() {
    let w = planned(WORK, ONE);
    let forge = w.on_github();
    w.sh("git remote rename origin upstream; git remote add origin git@github.com:me/shop.git");
    forge.edit(|state| state["answers"] = json!({"/users/me": {"type": "Organization"}}));
    assert_eq!(w.running("--pr").json()["pullRequest"], "https://github.com/acme/shop/pull/1");
    let pull = &forge.pulls()[0];
    assert!(pull["head_repo"] == "me/shop" && text(&pull["body"]).contains("T1: First"), "{pull}");
}
