//! Spawning and restarting, and what a failed spawn leaves.

use serde_json::json;

use crate::support::{World, column, race, text, until, write};

#[track_caller]
fn assert_nothing_left(w: &World) {
    assert_eq!(w.cmd("legion who --all").json(), json!([]));
    assert_eq!(
        w.sh("git branch --format='%(refname:short)'; git worktree list | wc -l | tr -d ' '"),
        "main\n1"
    );
    assert!(!w.worktree("").exists());
    assert!(w.stored_files().iter().all(|file| file.parent() == Some(&w.hub)), "{:?}", w.stored_files());
}

#[test]
fn a_worker_gets_its_brief_and_its_hub_however_the_spawner_named_it() {
    let w = World::new();
    let brief = format!("# Big\n{}\n`$(touch pwned)` #{{pid}};", "twenty kilobytes ".repeat(1200));
    write(&w.home.join(".tmux.conf"), "set -g default-command 'sleep 30; sh'\n");
    let worker = "cd /; legion send --to council --thread $LEGION_THREAD --body-file $LEGION_BRIEF";
    let spawned = w
        .spawning("ada", worker)
        .args("--space ../hub --task -")
        .env("LEGION_ROOT", "/nowhere")
        .stdin(&brief)
        .json();
    assert_eq!(spawned["agent"]["worktree"], json!({"root": w.worktree("ada"), "branch": "legion/ada"}));
    let thread = text(&spawned["agent"]["thread"]);
    assert_eq!(w.cmd(&format!("legion mail await --thread {thread} --timeout 60000")).json()["body"], brief);
    assert_eq!(
        column(&w.cmd(&format!("legion mail thread {thread}")).json(), "fromHandle"),
        ["council", "ada"]
    );
}

#[test]
fn sixteen_spawns_at_once_from_a_remote_branch_all_succeed() {
    let w = World::new();
    w.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q");
    let spawn = |_| {
        w.cmd("legion spawn --harness shell --command 'sleep 600' --mux headless --base origin/main").json()
    };
    let mut handles: Vec<String> =
        race(16, spawn).iter().map(|spawned| text(&spawned["agent"]["handle"])).collect();
    handles.sort();
    handles.dedup();
    assert_eq!(handles.len(), 16);
    assert_eq!(w.sh("git worktree list").lines().count(), 17);
}

#[test]
fn a_worktree_gets_included_files_submodules_and_its_setup() {
    let w = World::new();
    w.sh("git init -q ../lib; (cd ../lib; touch part; git add .; git commit -qm lib); git submodule -q add ../lib lib");
    write(&w.repo.join(".gitignore"), ".env\nconf/\nbuilt\nother\n");
    write(&w.repo.join(".worktreeinclude"), "\u{feff}.env\r\n\r\nconf/\r\nnot-ignored\r\n");
    write(&w.repo.join(".legion.yaml"), "setup: cat .env > built\n");
    w.sh("git add .; git commit -qm more; echo key >.env; mkdir conf; touch 'conf/a b' other not-ignored");
    w.spawn("ada", "sleep 600");
    let has = |name| w.worktree("ada").join(name).exists();
    assert!(has("conf/a b") && has("lib/part") && !has("other") && !has("not-ignored"));
    assert_eq!(w.sh("cat ../shop.worktrees/ada/built"), "key");

    w.sh(
        "cd ../shop.worktrees/ada/lib; git commit -q --allow-empty -m only-here; git tag v2; cd ..; git commit -qam bump",
    );
    assert!(w.cmd("legion unit close ada --force").fails(1, "nested-work").contains("lib"));
    w.sh("cd ../shop.worktrees/ada/lib; git push -q origin HEAD:refs/heads/saved");
    w.cmd("legion unit close ada").ok();
    assert!(!has(""));
}

#[test]
fn a_command_that_cannot_start_is_reported_and_rolled_back() {
    let w = World::new();
    for mux in ["tmux", "headless"] {
        let said =
            w.spawning("ada", "no-such-agent").args("--task work --mux").arg(mux).fails(1, "launch-failed");
        assert!(said.contains("no-such-agent"), "{said}");
        assert_nothing_left(&w);
    }
}

#[test]
fn a_failed_setup_checkout_or_pane_is_rolled_back() {
    let w = World::new();
    w.cmd("legion config set setup 'touch litter; echo no network >&2; false'").ok();
    assert!(w.spawning("ada", "cat").fails(1, "setup-failed").contains("no network"));
    assert_nothing_left(&w);
    w.cmd("legion config set setup []").ok();

    w.stand_in("tmux", "echo 'no space for new pane' >&2; exit 1");
    w.spawning("ada", "cat").args("--task work").fails(1, "mux-failed");
    assert_nothing_left(&w);

    w.stand_in("post-checkout", "exit 1");
    w.sh("git config core.hooksPath $HOME/bin");
    w.spawning("ada", "cat").fails(1, "git-failed");
    assert_nothing_left(&w);
}

#[test]
fn bad_input_is_refused_before_anything_is_made() {
    let w = World::new();
    let spawn = |flags| w.spawning("ada", "cat").args(flags);
    spawn("--base nowhere").fails(1, "no-commit");
    spawn("--branch 'a b'").fails(1, "bad-name");
    spawn("--task ' '").fails(1, "empty-body");
    spawn("--brief-file missing").fails(1, "unreadable-input");
    spawn("--cwd missing").fails(1, "no-directory");
    spawn("--at sideways").fails(2, "usage");
    spawn("").dir(&w.home).fails(1, "no-repository");
    w.cmd("legion spawn --harness shell").fails(2, "usage");
    assert!(
        spawn("")
            .env("PATH", w.path_with_only(&["git", "sh"]))
            .fails(1, "no-multiplexer")
            .contains("--mux headless")
    );
    assert!(!w.hub.exists());
    spawn("--worktree-path .").fails(1, "path-taken");
    spawn("--branch main").fails(1, "git-failed");
    assert_nothing_left(&w);
}

#[test]
fn what_a_killed_spawn_left_is_cleared_by_the_next() {
    let w = World::new();
    w.cmd("legion config set setup 'kill -9 $(ps -o ppid= -p $PPID)'").ok();
    assert_eq!(w.spawning("ada", "cat").run().code, None);
    assert!(w.worktree("ada").exists());
    w.cmd("legion config set setup []").ok();
    w.spawn("ada", "sleep 600");
    assert_eq!(column(&w.cmd("legion who --all").json(), "status"), ["active"]);
}

#[test]
fn restart_is_a_new_process_with_the_same_id_worktree_mail_and_claims() {
    for mux in ["tmux", "headless"] {
        let w = World::new();
        w.sh("legion unit register --standing --handle operator");
        let script = "echo $$ >>pids; exec sleep 600";
        let id = w.spawning("ada", script).args("--grant operator --task work --mux").arg(mux).json()["agent"]["id"].clone();
        w.cmd("legion unit claim operator").by("ada").ok();
        let pids = || std::fs::read_to_string(w.worktree("ada").join("pids")).unwrap_or_default();
        until("the first process", || pids().lines().count() == 1);
        let restarted = w.cmd("legion unit restart ada").json();
        assert_eq!((&restarted["agent"]["id"], &restarted["state"]), (&id, &json!("active")));
        until("the second process", || pids().lines().count() == 2);
        let first = w.cmd("ps -o state= -p").arg(pids().lines().next().unwrap()).run().stdout;
        assert!(matches!(first.trim(), "" | "Z"));
        assert_eq!(w.bodies("ada", ""), ["work"]);
        assert_eq!(w.cmd("legion unit claim operator --show").json()["presence"], id);
    }
}

#[test]
fn the_spawners_git_variables_do_not_reach_the_worker() {
    let w = World::new();
    let spawn = w.spawning("ada", "git branch --show-current").args("--mux headless");
    spawn.env("GIT_DIR", w.repo.join(".git")).env("GIT_WORK_TREE", &w.repo).ok();
    assert_eq!(w.await_output("ada", "\n").trim(), "legion/ada");
}
