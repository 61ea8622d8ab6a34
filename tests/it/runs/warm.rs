//! Worktrees that are reused: what carries over from one assignment to the next, and what does not.

use std::collections::HashSet;

use super::{ONE, PASS, WORK, tasks, wait_until};
use crate::support::{World, until, write};

const TWO_IN_TURN: &str = "tasks: [{id: T1, title: A}, {id: T2, title: B, depends_on: T1}]";
const NOTE_SETUP: &str = "setup: pwd >>$HOME/setups";

fn lines(w: &World, file: &str) -> Vec<String> {
    w.sh(&format!("cat ../{file}")).lines().map(String::from).collect()
}

#[test]
fn a_few_worktrees_serve_many_tasks_and_none_is_left() {
    let w = World::planned(
        &format!("pwd >>$HOME/ships; {WORK}"),
        &format!("pwd >>$HOME/ships; {PASS}"),
        &tasks(20),
    );
    w.configure(NOTE_SETUP);
    w.assert_clean(&w.running("").json());
    let setups = lines(&w, "setups");
    assert!(setups.len() > 40 && HashSet::<_>::from_iter(&setups).len() <= 15, "{setups:?}");
    assert!(lines(&w, "ships").iter().all(|place| !place.contains(".landing")));
    assert!(!w.home.join("shop.worktrees").exists());
}

#[test]
fn with_reuse_off_every_assignment_gets_a_new_one() {
    let w = World::planned(&format!("test ! -e built || exit 1; touch built; {WORK}"), PASS, TWO_IN_TURN);
    w.sh("echo built >.gitignore; git add -A; git commit -qm ignore");
    w.configure(&format!("{NOTE_SETUP}\nworktrees.reuse: false"));
    w.assert_clean(&w.running("").json());
    assert_eq!(lines(&w, "setups").len(), 8);
}

#[test]
fn no_file_carries_over_and_leftovers_are_saved() {
    let look = "{ cat built .env readme; ls; git ls-files -v readme; } >$HOME/seen-$LEGION_TASK 2>/dev/null";
    let litter = "echo warm >built; echo spoiled >.env; echo draft >notes
        git update-index --skip-worktree readme; echo edited >readme";
    let w = World::planned(
        &format!("{look}\n{WORK}\n{litter}; touch $HOME/littered"),
        &format!("{}; {look}; {litter}; {PASS}", wait_until("[ -e $HOME/littered ]")),
        TWO_IN_TURN,
    );
    w.sh("printf 'built\\n.env\\n' >.gitignore; echo .env >.worktreeinclude; git add -A; git commit -qm ignore");
    write(&w.repo.join(".env"), "fresh\n");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("xargs <../seen-FINAL"), "fresh shop T1 T2 readme H readme");
    assert_eq!(
        w.sh("git show $(git for-each-ref --count 1 --format '%(refname)' refs/legion/recovery):notes"),
        "draft"
    );
}

#[test]
fn an_empty_folder_and_what_is_no_longer_ignored_do_not_carry_over() {
    let look = "echo $LEGION_TASK $(ls -d empty built 2>/dev/null) >>$HOME/seen; mkdir empty";
    let build = "! git check-ignore -q built || touch built";
    let unignore = "[ $LEGION_TASK = T1 ] || rm .gitignore built";
    let w = World::planned(
        &format!("{look}; {unignore}; {build}; {WORK}"),
        &format!("{look}; {build}; {PASS}"),
        TWO_IN_TURN,
    );
    w.sh("echo built >.gitignore; git add -A; git commit -qm ignore");
    w.assert_clean(&w.running("").json());
    assert_eq!(lines(&w, "seen"), ["T1", "T1", "T2", "T2", "FINAL"]);
}

#[test]
fn a_file_that_differs_once_it_is_checked_out_is_no_change_in_a_reused_worktree() {
    let look = "git status --short >>$HOME/seen";
    let crlf = r"printf 'a\r\n' | git hash-object -w --stdin --no-filters";
    let add = format!("git update-index --add --cacheinfo 100644,$({crlf}),dos.txt; git commit -qm dos");
    let w = World::planned(&format!("{look}; {WORK}"), &format!("{look}; {PASS}"), TWO_IN_TURN);
    w.sh("echo '*.txt text' >.gitattributes; git add -A; git commit -qm attributes");
    // The person commits it meanwhile, so that the worktrees meet it only when they are moved.
    w.role(
        "developer",
        &format!("{look}; [ $LEGION_TASK = T2 ] || (cd $HOME/shop; export GIT_COMMITTER_NAME=person; {add}; git checkout -q dos.txt); {WORK}"),
    );
    assert_eq!(w.running("").json()["status"], "dissolved");
    assert_eq!((w.turns("reviewer FINAL"), w.sh("cat ../seen; ls dos.txt")), (1, "dos.txt".into()));
}

#[test]
fn a_file_that_was_committed_with_other_line_ends_than_its_attributes_ask_for_blocks_no_submit() {
    let w = World::planned(WORK, PASS, ONE);
    w.sh(r"printf 'a\r\nb\n' >run.bat; git add -A; git commit -qm bat
        echo '*.bat text eol=crlf' >.gitattributes; git add .gitattributes; git commit -qm attributes");
    assert_eq!(w.running("").json()["status"], "dissolved");
    assert_eq!(w.sh("git diff --name-only HEAD^ HEAD"), "T1");
}

#[test]
fn a_checkout_hook_is_told_which_commit_a_reused_worktree_has_left() {
    let w = World::planned(WORK, PASS, TWO_IN_TURN);
    w.git_hook("post-checkout", "case $PWD in *.landing*) ;; *) echo $1 $2 >>$HOME/moves;; esac");
    w.assert_clean(&w.running("").json());
    let moves = lines(&w, "moves");
    let is_a_move = |line: &String| {
        line.split_once(' ').is_some_and(|(old, new)| old != new && !old.starts_with("0000000"))
    };
    assert!(moves.len() == 5 && moves.iter().any(is_a_move), "{moves:?}");
}

#[test]
fn the_next_ship_gets_tracked_harness_settings_and_no_stale_lock() {
    // A spawn marks the file so, when it adds our hooks to it.
    let look =
        "cat .claude/settings.json >>$HOME/seen; git update-index --skip-worktree .claude/settings.json";
    let lock = "[ $LEGION_TASK != T2 ] || touch $(git rev-parse --git-path index.lock)";
    let w = World::planned(&format!("{look}; {WORK}"), &format!("{look}; {lock}; {PASS}"), TWO_IN_TURN);
    w.sh("mkdir .claude; echo {} >.claude/settings.json; git add -A; git commit -qm settings");
    w.assert_clean(&w.running("").json());
    assert_eq!(lines(&w, "seen"), ["{}"; 5]);
}

#[test]
fn set_up_runs_again_once_a_lock_file_has_changed() {
    let bump =
        "cmp installed package-lock.json || exit 1; [ $LEGION_TASK != T1 ] || echo 2 >package-lock.json";
    let w = World::planned(
        &format!("{bump}\n{WORK}"),
        &format!("cmp installed package-lock.json && {PASS}"),
        &format!("{TWO_IN_TURN}\nsetup: cp package-lock.* installed"),
    );
    w.sh("echo 1 >package-lock.json; echo installed >.gitignore; git add -A; git commit -qm lock");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.turns(""), 5);
}

#[test]
fn no_task_starts_while_three_for_each_developer_await_review() {
    let w = World::planned(WORK, &format!("{}; {PASS}", wait_until("[ -e $HOME/go ]")), &tasks(9));
    let waiting = || w.team_log().matches("is in_review").count();
    w.cmd("legion team form --plan ../plan.yaml").ok();
    until("the queue to fill", || {
        w.cmd("fleet tick --mux headless").ok();
        waiting() >= 6 && waiting() == w.turns("developer") && w.turns("reviewer") == 1
    });
    assert_eq!(w.cmd("fleet tick --dry-run").json()["spawns"], serde_json::json!([]));
    assert!(w.turns("developer") <= 7);
    w.sh("touch ../go");
    w.assert_clean(&w.cmd("fleet run --resume").json());
}

#[test]
fn a_worktree_has_the_same_ports_in_set_up_agents_and_checks() {
    let note = "echo $LEGION_PORT $PWD >>$HOME/ports";
    let w = World::planned(&format!("{note}; {WORK}"), &format!("{note}; {PASS}"), &tasks(3));
    w.configure(&format!("setup: {note}\nchecks: {note}"));
    w.assert_clean(&w.running("").json());
    let pairs: HashSet<String> = lines(&w, "ports").into_iter().collect();
    let (ports, places): (HashSet<_>, HashSet<_>) =
        pairs.iter().map(|pair| pair.split_once(' ').unwrap()).unzip();
    assert!(pairs.len() >= 3 && ports.len() == pairs.len() && places.len() == pairs.len(), "{pairs:?}");
    assert!(ports.iter().all(|port| port.parse::<u16>().unwrap() % 10 == 0), "{ports:?}");
}

#[test]
fn a_plan_of_only_tasks_takes_the_rest_from_settings_that_are_not_committed() {
    let w = World::planned(&format!("test -e $HOME/setups && {WORK}"), PASS, "");
    write(&w.home.join("plan.yaml"), ONE);
    w.configure(&format!("{NOTE_SETUP}\nchecks: ls\nroles: {{developer: {{command: developer}}, reviewer: {{command: reviewer}}}}"));
    w.assert_clean(&w.running("").json());
}

#[test]
fn a_check_that_fails_in_a_new_worktree_says_what_is_missing() {
    let w = World::planned(WORK, PASS, ONE);
    w.sh("echo {} >package.json; echo node_modules >.gitignore; git add -A; git commit -qm node; mkdir node_modules");
    w.configure("checks: test -d node_modules");
    let said = w.running("").fails(3, "target-red");
    assert!(said.contains("no node_modules") && said.contains("fleet init"), "{said}");
}

#[test]
fn a_read_only_folder_is_removed_all_the_same() {
    let w =
        World::planned(&format!("mkdir -p cache/a; touch cache/a/b; chmod -R a-w cache; {WORK}"), PASS, ONE);
    w.sh("echo cache >.gitignore; git add -A; git commit -qm ignore");
    w.assert_clean(&w.running("").json());
    assert!(!w.home.join("shop.worktrees").exists());
}
