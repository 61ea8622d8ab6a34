//! Landing as the project wants it: its method, its words and its signature.

use super::{CHAIN, ONE, PASS, WORK};
use crate::support::World;

const TWO_COMMITS: &str = "touch $LEGION_TASK.a; git add -A; git commit -qm 'first half'";

#[test]
fn squash_gives_each_task_one_commit_with_its_title() {
    let w = World::planned(&format!("{TWO_COMMITS}; {WORK}"), PASS, CHAIN);
    w.configure("land.method: squash");
    w.assert_clean(&w.running("").json());
    assert_eq!(
        w.sh("git log --format=%s | sort | xargs; git log --merges; git branch"),
        "First Second Third start\n* main"
    );
    assert_eq!(w.sh("ls | xargs"), "T1 T1.a T2 T2.a T3 T3.a readme");
}

#[test]
fn rebase_keeps_the_commits_in_a_line_and_follows_the_message() {
    let w = World::planned(&format!("{TWO_COMMITS}; {WORK}"), PASS, CHAIN);
    w.configure("land: {method: rebase, message: 'feat({id}): {title}'}");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("git log --merges; git log --format=%s | grep -c 'first half'"), "3");
    assert_eq!(
        w.sh("git log --format=%s | grep feat | sort"),
        "feat(T1): First\nfeat(T2): Second\nfeat(T3): Third"
    );
}

#[test]
fn a_squashed_branch_lands_once() {
    let w = World::new();
    w.configure("land.method: squash");
    w.sh("git switch -qc topic; touch a; git add -A; git commit -qm 'Add a'; git switch -q main");
    for _ in 0..2 {
        w.cmd("fleet land topic --check true").ok();
    }
    assert_eq!(w.sh("git log --format=%s"), "Add a\nstart");
}

#[test]
fn what_lands_is_signed_and_has_been_through_the_hooks() {
    for method in ["merge", "squash", "rebase"] {
        let w = World::planned(WORK, PASS, ONE);
        w.configure(&format!("land.method: {method}"));
        w.stand_in("signer", "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature");
        w.sh("git config gpg.program signer; git config commit.gpgsign true");
        w.git_hook("commit-msg", "echo \"Hooked: $(basename $PWD)\" >>$1");
        w.assert_clean(&w.running("").json());
        let commit = w.sh("git cat-file commit main");
        assert!(
            commit.contains("gpgsig signature") && commit.contains("Hooked: .landing"),
            "{method}: {commit}"
        );
    }
}

#[test]
fn landing_a_branch_on_itself_says_that_there_is_nothing_to_land() {
    let ran = World::new().cmd("fleet land main --check true").run();
    assert!(ran.stderr.contains("nothing to land"), "{ran:?}");
}
