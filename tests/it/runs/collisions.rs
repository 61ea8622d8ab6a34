//! Tasks that get in each other's way.

use serde_json::json;

use super::{PASS, by_turn, tasks, wait_until};
use crate::support::{Ran, World, until};

const SUBMIT: &str =
    r#"git add -A; git commit -qm work; legion task submit "$LEGION_TASK" --summary "did $$""#;
const LEAVE_BRIEF: &str = "cp $LEGION_BRIEF $HOME/brief-$LEGION_ROLE-$LEGION_TASK";

/// Waits until the task has landed.
fn landed(task: &str) -> String {
    wait_until(&format!("git log main | grep -q 'Legion-Task: {task} '"))
}

/// Waits until so many developers have begun, so that each builds on the same commit.
fn begun(count: usize) -> String {
    wait_until(&format!("[ $(grep -c ^developer $HOME/turns) -ge {count} ]"))
}

/// Two tasks that each do `edit` to a project of `files`, and `rework` when they are sent back.
fn two(files: &[(&str, &str)], edit: &str, rework: &str) -> World {
    let cases = format!("*,1) {}; {edit} ;;\n*) {rework} ;;", begun(2));
    let w = World::planned(&format!("{LEAVE_BRIEF}\n{}\n{SUBMIT}", by_turn(&cases)), PASS, &tasks(2));
    w.commit(files);
    w
}

#[test]
fn two_insertions_at_one_place_are_both_kept_and_the_report_says_so() {
    let w = two(&[("CHANGES.md", "# Changes\n\n- Old\n")], "sed -i \"2a- $LEGION_TASK\" CHANGES.md", "false");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("sort CHANGES.md | xargs"), "# Changes - Old - T1 - T2");
    assert_eq!([w.turns("developer"), w.turns("reviewer T")], [2, 2]);
    let report = w.cmd("fleet report").json();
    let resolved =
        report["tasks"].as_array().unwrap().iter().flat_map(|task| task["resolved"].as_array().unwrap());
    assert_eq!(resolved.collect::<Vec<_>>(), [&json!({"path": "CHANGES.md", "how": "kept-both"})]);
    assert!(report["time"]["building"].is_u64(), "{report}");
}

#[test]
fn two_definitions_of_one_name_go_back_once_before_any_review() {
    let rework = "git merge -q -X theirs main; echo 'def other(): pass' >>lib.py";
    let w = two(&[("lib.py", "import os\n")], "echo \"def parse(): return '$LEGION_TASK'\" >>lib.py", rework);
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("grep -c 'def parse' lib.py; grep -c 'def other' lib.py"), "1\n1");
    assert_eq!([w.turns("developer"), w.turns("reviewer T")], [3, 2]);
    let shown = w.sh("grep -h -A20 'What has landed since' $HOME/brief-developer-*");
    assert!(shown.contains("+def parse(): return 'T"), "{shown}");
    w.assert_uncharged();
}

#[test]
fn the_projects_own_merge_driver_comes_first() {
    let w = two(
        &[("list", "m\n"), (".gitattributes", "list merge=sorted\n")],
        "echo $LEGION_TASK >>list",
        "false",
    );
    w.sh("git config merge.sorted.driver 'LC_ALL=C sort -u -o %A %A %B'");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("xargs <list"), "T1 T2 m");
}

#[test]
fn a_file_that_is_marked_binary_is_never_settled_for_anybody() {
    let files = [("list", "m\n"), (".gitattributes", "list merge=binary\n")];
    let w = two(&files, "echo $LEGION_TASK >>list", "git merge -q -X theirs main; echo mine >>list");
    w.assert_clean(&w.running("").json());
    assert_eq!((w.turns("developer"), w.sh("tail -1 list")), (3, "mine".into()));
}

#[test]
fn a_lock_file_is_made_again_from_the_merged_manifests() {
    let add = "mkdir $LEGION_TASK; echo \"{\\\"name\\\": \\\"$LEGION_TASK\\\"}\" >$LEGION_TASK/package.json
        sed -i \"/dependencies/a\\\"$LEGION_TASK\\\": \\\"file:$LEGION_TASK\\\",\" package.json; npm install --package-lock-only";
    let manifest = "{\n\"name\": \"app\",\n\"dependencies\": {\n\"z\": \"file:z\"\n}\n}\n";
    let w = two(&[("package.json", manifest), ("z/package.json", "{}")], add, "false");
    w.role("reviewer", "legion task review $LEGION_TASK --verdict pass --accept '1=It is asked for' || legion task review $LEGION_TASK --verdict pass");
    w.sh("printf 'offline=true\\naudit=false\\nupdate-notifier=false\\n' >$HOME/.npmrc");
    w.sh("npm install --package-lock-only; git add -A; git commit -qm lock");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("npm install --package-lock-only >&2; git status --porcelain"), "");
    assert_eq!(w.sh("grep -c 'node_modules/T[12]' package-lock.json"), "2");
    assert!(w.cmd("fleet report").json().to_string().contains(r#""how":"relocked""#));
    assert_eq!(w.turns("developer"), 2);
}

#[test]
fn a_lock_file_is_not_made_again_if_that_would_lose_an_update() {
    let w = World::new();
    w.commit(&[("package.json", "{\n}\n"), ("package-lock.json", "old 1.0\n")]);
    w.stand_in("npm", "true");
    for (branch, old) in [("a", "1.0 a"), ("b", "1.1")] {
        w.sh(&format!("git checkout -qb {branch} main; sed -i '1a\"{branch}\": 1' package.json"));
        w.commit(&[("package-lock.json", &format!("old {old}\n"))]);
    }
    let ran = w.cmd("fleet land a b --into main --check true --format json").run();
    assert_eq!((ran.code, &ran.json()["landed"]), (Some(3), &json!(["a"])));
}

#[test]
fn of_four_that_take_one_number_each_loses_once_and_none_is_charged() {
    let take = "git rm -qf --ignore-unmatch db/*-$LEGION_TASK; touch db/$(ls db | wc -l)-$LEGION_TASK";
    let developer = format!("{}; git merge -q main; {take}; {SUBMIT}", begun(4));
    let developer = developer.replace("git merge -q main", &by_turn("*,1) ;;\n*) git merge -q main ;;"));
    let w = World::planned(&developer, &format!("{LEAVE_BRIEF}; {PASS}"), &tasks(4));
    w.cast("developer, count: 2", "command: developer, count: 4");
    w.commit(&[("db/0-first", "")]);
    w.configure("checks: ['test -z \"$(ls db | cut -d- -f1 | uniq -d)\"']");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("ls db | cut -d- -f1 | xargs"), "0 1 2 3 4");
    assert_eq!(w.turns("developer"), 7, "{}", w.team_log());
    assert_eq!(w.sh("grep -l 'only what has changed since' $HOME/brief-reviewer-T* | wc -l"), "3");
    w.assert_uncharged();
}

#[test]
fn a_dependent_starts_on_reviewed_work_and_is_carried_over_when_that_goes_back() {
    let cases =
        "T1,1) touch first unwanted ;;\nT1,2) git rm -q unwanted ;;\nT2,1) ls >$HOME/seen; touch second ;;";
    let plan = "tasks: [{id: T1, title: First}, {id: T2, title: Second, depends_on: T1}]";
    let w = World::planned(&format!("{}\n{SUBMIT}", by_turn(cases)), PASS, plan);
    let hidden = format!("if test -e unwanted; then {}; false; fi", wait_until("test -e $HOME/seen"));
    w.sh(&format!("echo 'hidden_checks: [\"{hidden}\"]' >>../plan.yaml"));
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("xargs <$HOME/seen; ls | xargs"), "first readme unwanted\nfirst readme second");
    assert_eq!([w.turns("developer T1"), w.turns("developer T2"), w.turns("reviewer T2")], [2, 1, 1]);
}

#[test]
fn the_longest_chain_starts_first_and_then_what_is_apart_from_running_work() {
    let plan =
        "tasks: [{id: T1, title: Tidy src/a.rs}, {id: T2, title: Other}, {id: T3, title: Rework src/a.rs},
        {id: T4, title: Last, depends_on: T3}]";
    let w = World::planned(&format!("{}; touch $LEGION_TASK; {SUBMIT}", begun(2)), PASS, plan);
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("head -2 $HOME/turns | sort | xargs"), "developer T2 developer T3");
}

#[test]
fn a_later_batch_is_checked_on_top_of_one_that_is_still_running() {
    let second = format!("[ $LEGION_TASK = T1 ] || {}", wait_until("test -e $HOME/first"));
    let w = World::planned(
        &format!("{}; touch $LEGION_TASK; {SUBMIT}", begun(2)),
        &format!("{second}; {PASS}"),
        &tasks(2),
    );
    w.cast("reviewer", "command: reviewer, count: 2");
    let both = wait_until("test -e $HOME/both");
    w.stand_in(
        "landing",
        &format!("[ -e T1 ] || exit 0\n[ ! -e T2 ] || touch $HOME/both\ntouch $HOME/first; {both}"),
    );
    w.sh("echo 'hidden_checks: [landing]' >>../plan.yaml");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("git log --first-parent --format=%B | grep -o 'Task: T.' | xargs"), "Task: T2 Task: T1");
}

#[test]
fn a_conflict_with_what_has_landed_is_found_before_the_review() {
    let cases = format!(
        "T1,1) {}; echo one >readme ;;\nT2,1) {}; echo two >readme ;;\n*) git merge -q -X theirs main; echo two >>readme ;;",
        begun(2),
        landed("T1")
    );
    let w = World::planned(&format!("{}\n{SUBMIT}", by_turn(&cases)), PASS, &tasks(2));
    w.assert_clean(&w.running("").json());
    assert_eq!([w.turns("developer T2"), w.turns("reviewer T2")], [2, 1]);
    w.assert_uncharged();
}

#[test]
fn an_early_dependents_conflict_is_found_before_its_review_too() {
    let moved = wait_until("test -e $HOME/moved");
    let cases = format!(
        "T1,1) touch first ;;\nT2,1) echo two >readme; touch $HOME/begun; {moved} ;;
        *) git merge -q -X theirs main; echo two >>readme ;;"
    );
    let plan = "tasks: [{id: T1, title: First}, {id: T2, title: Second, depends_on: T1}]";
    let w = World::planned(&format!("{}\n{SUBMIT}; touch $HOME/$LEGION_TASK", by_turn(&cases)), PASS, plan);
    let hidden = format!("test ! -e first || {}", wait_until("test -e $HOME/T2"));
    w.sh(&format!("echo 'hidden_checks: [\"{hidden}\"]' >>../plan.yaml"));
    let run = w.running("--format json").start();
    until("T2 begins", || w.home.join("begun").exists());
    w.sh("echo mine >readme; git commit -qam mine; touch $HOME/moved");
    w.assert_clean(&Ran::of(run).json());
    assert_eq!([w.turns("developer T2"), w.turns("reviewer T2")], [2, 1]);
    w.assert_uncharged();
}

#[test]
fn a_task_that_landed_with_both_sides_kept_can_be_undone() {
    for method in ["merge", "squash", "rebase"] {
        let edit =
            "touch $LEGION_TASK; git add -A; git commit -qm code; echo \"- $LEGION_TASK\" >>CHANGELOG.md";
        let w = two(&[("CHANGELOG.md", "# Changes\n")], edit, "false");
        w.configure(&format!("land.method: {method}"));
        w.assert_clean(&w.running("").json());
        let (first, last) = (w.sh("sed -n '2s/- //p' CHANGELOG.md"), w.sh("sed -n '3s/- //p' CHANGELOG.md"));
        w.cmd("fleet undo").arg(&last).ok();
        assert_eq!(w.sh("cat CHANGELOG.md; ls T?"), format!("# Changes\n- {first}\n{first}"));
    }
}
