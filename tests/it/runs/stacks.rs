//! Stacked pull requests, when their foundations are squashed and their branches deleted; and where they all go.

use serde_json::json;

use super::{PASS, WORK};
use crate::support::{World, column, text};

const SUBMIT: &str = r#"git add -A; git commit -qm work; legion task submit $LEGION_TASK --summary "did $$""#;

/// T1 adds a file and a line, and T2 renames that file and removes the line. T3 adds to a log after both.
fn stack() -> World {
    let work = "case $LEGION_TASK in
        T1) seq 20 >old.py; echo DEBUG=1 >>settings; echo one >>log ;;
        T2) git mv old.py new.py; echo A=1 >settings; [ -e $HOME/quiet ] || echo two >>log ;;
        T3) echo three >>log ;;
    esac";
    let plan =
        "tasks: [{id: T1, title: A}, {id: T2, title: B, depends_on: T1}, {id: T3, title: C, depends_on: T2}]";
    let w = World::planned(&format!("{work}\n{SUBMIT}"), PASS, plan);
    w.commit(&[("settings", "A=1\n"), ("log", "start\n")]);
    w.configure("");
    w
}

fn upstream(w: &World) -> String {
    w.sh("cd ../forge/acme/shop.git; { git ls-tree --name-only main; git show main:settings main:log; } | xargs")
}

#[test]
fn a_stack_that_is_squashed_one_by_one_arrives_as_it_was_reviewed_with_no_more_turns() {
    for is_deleted in [false, true] {
        let w = stack();
        let forge = w.on_github();
        w.running("--pr-each").ok();
        for (merged, next) in [("T1", "T2"), ("T2", "T3")] {
            let before = forge.by_hand(next, "git rev-parse origin/$BRANCH");
            forge.merge(merged);
            if is_deleted {
                forge.by_hand(merged, "git push -q origin :$BRANCH");
            }
            w.running("--resume").ok();
            let pull = forge.pull(next);
            assert_eq!((text(&pull["state"]), text(&pull["baseRefName"])), ("OPEN".into(), "main".into()));
            forge.by_hand(next, &format!("git merge-base --is-ancestor {before} origin/$BRANCH^"));
        }
        forge.merge("T3");
        w.assert_clean(&w.running("--resume").json());
        assert_eq!(upstream(&w), "log new.py readme settings A=1 start one two three");
        assert_eq!((w.turns("developer"), w.outcomes()), (3, vec!["landed".to_owned(); 3]));
    }
}

#[test]
fn what_a_hasty_merge_left_out_gets_a_pull_request_of_its_own() {
    let w = stack();
    let forge = w.on_github();
    w.sh("touch ../quiet");
    w.running("--pr-each").ok();
    forge.merge("T1");
    forge.edit_pull("T2", |pull| pull["baseRefName"] = json!("main"));
    forge.merge("T2");
    w.running("--resume").ok();
    assert_eq!(w.outcomes(), ["landed", "pull request", "pull request"]);
    assert!(text(&forge.pull("T2")["body"]).contains("This is the rest"));
    forge.merge("T2");
    w.running("--resume").ok();
    assert_eq!(
        (upstream(&w).as_str(), w.outcomes()[1].as_str()),
        ("log new.py readme settings A=1 start one", "landed")
    );
}

#[test]
fn a_real_conflict_goes_back_with_the_right_merge_and_that_merge_is_a_change() {
    let w = stack();
    let forge = w.on_github();
    w.running("--pr-each").ok();
    forge.merge("T1");
    forge.by_hand("T1", "echo theirs >>log; git commit -qam theirs; git push -q");
    let merges = "for branch in $(grep -o 'Start with `git merge [^`]*' $LEGION_BRIEF | cut -d' ' -f5); do git merge -q --no-edit -X ours $branch; done";
    w.role("developer", &format!("{merges}; legion task submit $LEGION_TASK --summary merged"));
    w.running("--resume").ok();
    forge.merge("T2");
    assert_eq!(
        (upstream(&w).as_str(), w.turns("developer T2")),
        ("log new.py readme settings A=1 start one two", 2)
    );
}

#[test]
fn one_that_is_closed_and_opened_again_is_not_dropped() {
    let w = World::planned(WORK, PASS, super::ONE);
    let forge = w.on_github();
    w.configure("");
    w.running("--pr-each").ok();
    let real = which::which("gh").unwrap();
    w.stand_in(
        "gh",
        &format!(
            "{0} \"$@\" | if mkdir $HOME/once 2>/dev/null; then sed s/OPEN/CLOSED/; else cat; fi",
            real.display()
        ),
    );
    w.running("--resume").ok();
    assert_eq!((w.outcomes(), forge.pulls().len()), (vec!["pull request".to_owned()], 1));
}

#[test]
fn a_retargeted_one_is_pushed_to_so_that_its_ci_starts() {
    for merge in ["--no-ff", "--ff-only"] {
        let w = stack();
        let forge = w.on_github();
        w.running("--pr-each").ok();
        let before = forge.by_hand("T2", "git rev-parse origin/$BRANCH");
        let result = forge.by_hand(
            "T1",
            &format!("git merge -q --no-edit {merge} origin/$BRANCH; git push -q; git rev-parse HEAD"),
        );
        forge.edit_pull("T1", |pull| {
            (pull["state"], pull["mergeCommit"]) = (json!("MERGED"), json!({"oid": result}))
        });
        w.running("--resume").ok();
        assert_eq!(
            forge.by_hand("T2", "git rev-parse origin/$BRANCH^; echo $BASE"),
            format!("{before}\nmain")
        );
    }
}

#[test]
fn they_are_opened_where_the_branch_is_pushed_and_the_run_says_where() {
    let w = World::planned(WORK, PASS, super::ONE);
    let forge = w.on_github();
    w.sh("git remote rename origin company; git remote add origin git@github.com:me/shop.git");
    let route =
        "pushes to company (github.com/acme/shop), and opens against main of company (github.com/acme/shop)";
    assert!(
        w.running("--pr --dry-run --format table")
            .ok()
            .stdout
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .contains(route)
    );
    assert_eq!(w.running("--pr --dry-run").json()["opensIn"], "github.com/acme/shop");
    assert!(w.running("--pr").ok().stderr.contains(route));
    assert_eq!(column(&forge.pulls().into(), "repositoryId"), ["acme"]);

    w.sh("rm ../.config/gh/hosts.yml");
    w.running("--pr --again").fails(1, "forge");
    assert_eq!(w.turns("developer"), 1);
}
