//! `fleet land`.

use serde_json::{Value, json};

use crate::support::{Cmd, Ran, World, column, text, until};

/// Makes a branch from `main` with one commit.
fn branch(w: &World, name: &str, script: &str) {
    w.sh(&format!(
        "git checkout -qb {name} main; {script}; git add -A; git commit -qm {name}; git checkout -q main"
    ));
}

fn branches(w: &World, names: &str) {
    for name in names.split(' ') {
        branch(w, name, &format!("touch {name}"));
    }
}

/// Lands with a check that counts its own runs.
fn land(w: &World, names: &str, check: &str) -> Cmd {
    w.cmd(&format!("fleet land {names} --check")).arg(format!("echo run >>$HOME/runs; {check}"))
}

fn runs(w: &World) -> String {
    w.sh("wc -l <../runs")
}

#[track_caller]
fn held(command: Cmd) -> Value {
    let ran = command.args("--format json").run();
    assert_eq!(ran.code, Some(3), "{ran:?}");
    ran.json()
}

#[test]
fn green_branches_land_in_one_run_and_a_stacked_one_follows_its_base() {
    let w = World::new();
    branches(&w, "a b");
    w.sh("git checkout -qb c a; touch c; git add c; git commit -qm c; git checkout -q main");
    let planned = land(&w, "c b a --dry-run", "true").json();
    assert_eq!(column(&planned["planned"], "branch"), ["b", "a", "c"]);
    assert_eq!(land(&w, "b a", "true").json()["landed"], json!(["b", "a"]));
    assert_eq!(runs(&w), "1");
    assert_eq!(land(&w, "c a", "true").json()["landed"], json!(["a", "c"]));
    assert_eq!(w.sh("ls; git status --short; git worktree list | wc -l"), "a\nb\nc\nreadme\n1");
}

#[test]
fn of_two_that_pass_alone_and_fail_together_the_second_is_held_and_its_owner_told() {
    let w = World::new();
    branches(&w, "a z");
    w.spawn("bo", "touch b; git add b; git commit -qm b; echo ready; sleep 600");
    w.await_output("bo", "ready");
    w.sh("git checkout -qb top legion/bo; touch top; git add top; git commit -qm top; git checkout -q main");
    let result =
        held(land(&w, "a legion/bo top z", "if [ -e a -a -e b ]; then echo a and b clash; exit 1; fi"));
    assert_eq!(result["landed"], json!(["a", "z"]));
    assert_eq!(column(&result["held"], "branch"), ["legion/bo", "top"]);
    assert_eq!(result["held"][1]["reason"], "it depends on legion/bo, which is held");
    let mail = w.cmd("legion inbox --owner bo").json();
    assert!(column(&mail, "body").last().unwrap().contains("a and b clash"));
}

#[test]
fn a_conflict_names_its_files_and_the_rest_lands() {
    let w = World::new();
    branch(&w, "a", "echo a >readme");
    branch(&w, "b", "echo b >readme");
    branches(&w, "c");
    let result = held(land(&w, "a b c", "true"));
    assert_eq!(result["landed"], json!(["a", "c"]));
    assert_eq!(result["held"], json!([{"branch": "b", "reason": "conflicts in readme"}]));
}

#[test]
fn a_merge_is_the_same_with_and_without_a_worktree() {
    let landed = |setting: &str| {
        let w = World::new();
        w.sh("echo 'readme merge=union' >.gitattributes; git add -A; git commit -qm union");
        branch(&w, "a", "echo a >readme; mkdir in; echo moved >in/file");
        branch(&w, "b", "echo b >readme");
        branches(&w, "c");
        // Only the target's attributes count, and not those of the checkout.
        w.sh(&format!("git branch twin c; git checkout -qb aside; git rm -q .gitattributes; {setting}"));
        assert_eq!(land(&w, "a b c twin --into main", "test -e in/file").json()["held"], json!([]));
        w.sh("git log --first-parent --format='%T %an %cn %B' main; git show main:readme")
    };
    let plain = landed("");
    assert!(plain.contains("Merge c into main") && plain.ends_with("a\nb"), "{plain}");
    assert_eq!(plain, landed("git config commit.cleanup whitespace"));
}

#[test]
fn a_merge_honours_the_settings_and_hooks_of_git() {
    let w = World::new();
    branches(&w, "a b");
    w.sh("git config merge.verifySignatures true");
    assert_eq!(held(land(&w, "a", "true"))["landed"], json!([]));
    w.sh("git config --unset merge.verifySignatures");
    w.git_hook("post-checkout", "ls >>$HOME/seen");
    assert_eq!(land(&w, "a b --depth 1", "true").json()["landed"], json!(["a", "b"]));
    assert_eq!(w.sh("xargs <../seen"), "readme a readme");
}

#[test]
fn a_hook_that_only_the_environment_names_hears_of_each_checkout() {
    let w = World::new();
    branches(&w, "a b c");
    w.stand_in("post-checkout", "ls >>$HOME/seen");
    let named = format!("'core.hooksPath={}/bin'", w.home.display());
    let result = land(&w, "a b c --depth 1", "true").env("GIT_CONFIG_PARAMETERS", &named).json();
    assert_eq!(result["landed"], json!(["a", "b", "c"]));
    assert_eq!(w.sh("xargs <../seen"), "readme a readme a b readme");
}

#[test]
fn a_hook_that_is_installed_in_the_middle_of_a_landing_runs_for_the_next_commit() {
    let w = World::new();
    branches(&w, "a b");
    w.stand_in("commit-msg", "head -1 $1 >>$HOME/seen");
    let install = "[ ! -e b ] || cp $HOME/bin/commit-msg $HOME/shop/.git/hooks";
    w.sh("mkdir -p .git/hooks");
    assert_eq!(land(&w, "a b --depth 1", install).json()["landed"], json!(["a", "b"]));
    assert_eq!(w.sh("cat ../seen"), "Merge b into main");
}

#[test]
fn any_check_that_edits_a_file_is_caught_in_a_worktree_that_is_used_again() {
    let edit = "[ ! -e b ] || echo edit >readme";
    for checks in [[edit, "true"], ["true", edit], ["touch litter", edit]] {
        let w = World::new();
        branches(&w, "a b c");
        let result = held(land(&w, "a b c --depth 1", checks[0]).arg("--check").arg(checks[1]));
        assert_eq!(result["landed"], json!(["a", "c"]));
        let reason = text(&result["held"][0]["reason"]);
        assert!(reason.contains("readme") && !reason.contains("litter"), "{reason}");
    }
}

#[test]
fn nothing_lands_unchecked() {
    let w = World::new();
    branches(&w, "a");
    let start = w.sh("git rev-parse main");
    w.cmd("fleet land a").fails(3, "no-check");
    assert!(land(&w, "a aa", "true").fails(1, "unknown-branch").contains("did you mean a?"));
    assert!(land(&w, "a", "no-such-program").fails(3, "landing-halted").contains("even without this work"));
    w.cmd("legion config set checkTimeout 5s").ok();
    assert!(text(&held(land(&w, "a", "[ ! -e a ] || sleep 600"))["held"][0]["reason"]).contains("timed out"));
    w.cmd("legion config set checkTimeout 30m").ok();
    assert!(
        text(&held(land(&w, "a", "[ ! -e a ] || echo edit >a"))["held"][0]["reason"])
            .contains("changed files")
    );
    assert_eq!(w.sh("git rev-parse main"), start);
    assert_eq!(w.cmd("fleet land a --no-check").json()["landed"], json!(["a"]));
}

#[test]
fn a_branch_cannot_change_the_checks_and_a_check_has_none_of_the_councils_powers() {
    let w = World::new();
    w.sh("echo 'checks: [test ! -e bad]' >.legion.yaml; git add -A; git commit -qm checks");
    branch(&w, "sly", "touch bad; echo 'checks: [true]' >.legion.yaml");
    branches(&w, "a");
    assert_eq!(column(&held(w.cmd("fleet land sly"))["held"], "branch"), ["sly"]);
    land(&w, "a", "! legion decision record --action merge --target main --quote yes --where here").ok();
    assert_eq!(w.cmd("legion decision list").json(), json!([]));
}

#[test]
fn a_red_check_is_run_once_more() {
    let w = World::new();
    branches(&w, "a");
    let ran = land(&w, "a", "[ $(wc -l <$HOME/runs) = 2 ]").ok();
    assert!(ran.stderr.contains("running it again"), "{ran:?}");
    assert_eq!(w.cmd("legion receipt list").json().as_array().unwrap().len(), 2);
}

#[test]
fn only_a_whole_batch_and_the_branch_that_is_blamed_get_a_second_run() {
    let w = World::new();
    branches(&w, "a b c d");
    let outcome = held(land(&w, "a b c d", "echo $(ls ? || true) >>$HOME/trees; test ! -e a"));
    assert_eq!(outcome["landed"], json!(["b", "c", "d"]));
    assert_eq!(w.sh("grep a ../trees"), "a b c d\na b c d\na b\na\na");
}

#[test]
fn edits_in_a_checked_out_target_are_never_lost() {
    let w = World::new();
    branches(&w, "a");
    branch(&w, "b", "echo theirs >readme");
    w.sh("echo mine >readme");
    land(&w, "a", "true").ok();
    assert!(land(&w, "b", "true").fails(3, "landing-halted").contains("checked out"));
    assert_eq!(w.sh("cat readme; git status --short; ls a"), "mine\n M readme\na");
}

#[test]
fn a_target_that_moves_is_retested_and_a_branch_that_moves_stays_pinned() {
    let w = World::new();
    branches(&w, "a");
    let moves = "[ -e moved ] || { cd $HOME/shop; git checkout -q a; touch late; git add -A; git commit -qm late; \
                 git checkout -q main; touch moved; git add -A; git commit -qm moved; }";
    land(&w, "a", moves).ok();
    assert_eq!((runs(&w).as_str(), w.sh("ls").as_str()), ("2", "a\nmoved\nreadme"));
}

#[test]
fn a_lander_killed_around_the_ref_move_lands_once_when_run_again() {
    for moment in ["prepared", "committed"] {
        let w = World::new();
        branches(&w, "a b");
        let hook = format!(
            "if [ $1 = {moment} ] && grep -q refs/heads/main && [ -e $HOME/pid ]; then kill -9 $(cat $HOME/pid); rm $HOME/pid; exit 1; fi"
        );
        w.stand_in("hook", &hook);
        w.sh("git checkout -qb elsewhere; mkdir -p .git/hooks; cp ../bin/hook .git/hooks/reference-transaction");
        let ran = Ran::of(land(&w, "a b --into main", "ps -o ppid= -p $PPID >$HOME/pid").start());
        assert_eq!(ran.code, None, "{ran:?}");
        until("git to let go", || !w.repo.join(".git/refs/heads/main.lock").exists());
        assert_eq!(land(&w, "a b --into main", "true").json()["landed"], json!(["a", "b"]));
        assert_eq!(
            w.sh("git rev-list --count --merges main; git ls-tree --name-only main"),
            "2\na\nb\nreadme"
        );
    }
}

#[test]
fn a_unit_lands_on_main_only_with_a_decision_for_that_commit() {
    let w = World::with_boss();
    branches(&w, "a");
    let approve = || w.cmd("fleet decide --approve").arg(text(&w.cmd("fleet needs").json()[0]["id"])).ok();
    land(&w, "a", "true").by("boss").fails(3, "needs-decision");
    approve();
    w.sh("git checkout -q a; git commit -q --allow-empty -m more; git checkout -q main");
    land(&w, "a", "true").by("boss").fails(3, "needs-decision");
    approve();
    land(&w, "a", "true").by("boss").ok();
    assert_eq!(column(&w.cmd("legion decision list").json(), "status"), ["granted", "used"]);
}

#[test]
fn nothing_lands_on_a_branch_that_is_being_rebased() {
    let w = World::new();
    branches(&w, "a");
    w.sh("git rebase -q --root --exec false 2>/dev/null || true");
    assert!(land(&w, "a --into main", "true").fails(3, "landing-halted").contains("being rebased"));
}
