//! Closing a unit loses nothing.

use serde_json::json;

use crate::support::{World, text, until};

fn with_ada() -> World {
    let w = World::new();
    w.spawn("ada", "sleep 600");
    w
}

fn work(w: &World, script: &str) -> String {
    w.cmd("sh -ec").arg(script).dir(w.worktree("ada")).ok().stdout
}

#[test]
fn uncommitted_work_is_refused_with_the_list_and_the_unit_runs_on() {
    let w = with_ada();
    work(&w, "git config status.showUntrackedFiles no; echo more >>readme; mkdir new; touch 'new/a b'");
    let said = w.cmd("legion unit close ada").fails(1, "uncommitted-work");
    assert!(said.contains("  readme") && said.contains("  new/a b"), "{said}");
    assert_eq!(w.status("ada"), "active");
}

#[test]
fn force_first_saves_everything_under_a_ref_that_it_prints() {
    let w = with_ada();
    work(&w, "echo staged >readme; git add readme; echo edited >readme; echo new >untracked");
    let saved = text(&w.cmd("legion unit close ada --force").json()["recoveryRef"]);
    assert_eq!(
        w.sh(&format!("git show {saved}:readme {saved}:untracked {saved}^:readme")),
        "edited\nnew\nstaged"
    );
    assert!(!w.worktree("ada").exists());
    assert!(w.cmd("legion unit history ada").ok().stdout.contains(&saved));
}

#[test]
fn an_unmerged_branch_is_kept_and_can_be_continued_and_a_merged_one_goes() {
    let w = with_ada();
    work(&w, "touch done; git add .; git commit -qm done");
    assert!(
        w.cmd("legion unit close ada").ok().stderr.contains("kept legion/ada, which holds 1 unmerged commit")
    );
    w.spawning("ada", "cat").fails(1, "branch-exists");
    w.spawning("bo", "true").args("--mux headless --branch legion/ada").ok();
    assert!(w.worktree("bo").join("done").exists());

    w.spawn("cy", "touch cy; git add .; git commit -qm cy");
    w.await_status("cy", "exited");
    w.sh("git merge -q legion/cy");
    assert_eq!(w.cmd("legion unit close cy").json()["branchKept"], false);
    assert_eq!(w.sh("git branch --format='%(refname:short)'"), "legion/ada\nmain");
}

#[test]
fn commits_on_a_detached_head_are_saved() {
    let w = with_ada();
    work(&w, "git switch -q --detach; touch lost; git add .; git commit -qm lost");
    let saved = text(&w.cmd("legion unit close ada").json()["recoveryRef"]);
    assert!(w.sh(&format!("git log --format=%s {saved}")).contains("lost"));
}

#[test]
fn the_primary_checkout_a_locked_worktree_and_a_nested_repository_are_always_refused() {
    let w = with_ada();
    w.register(&["here"]);
    w.cmd("legion unit close here --force").fails(1, "primary-checkout");
    work(&w, "git worktree lock .");
    w.cmd("legion unit close ada --force").fails(1, "worktree-locked");
    work(&w, "git worktree unlock .; git init -q inner; touch inner/work");
    w.cmd("legion unit close ada --force").fails(1, "nested-work");
    assert!(w.worktree("ada").join("inner/work").exists() && w.repo.join("readme").exists());
}

#[test]
fn a_refusal_by_git_deletes_nothing() {
    let w = with_ada();
    let git = which::which("git").unwrap();
    w.stand_in(
        "git",
        &format!(
            "case $* in *'worktree remove'*) echo refused >&2; exit 128;; esac; exec {} \"$@\"",
            git.display()
        ),
    );
    w.cmd("legion unit close ada --force").fails(1, "git-failed");
    assert!(w.worktree("ada").join("readme").exists());
}

#[test]
fn a_directory_that_was_only_borrowed_stays_and_is_not_pulled_from_under_its_user() {
    let w = with_ada();
    w.spawning("guest", "sleep 600").args("--mux headless --cwd").arg(w.worktree("ada")).ok();
    w.cmd("legion unit close ada").fails(1, "worktree-shared");
    assert_eq!(w.cmd("legion unit close guest").json()["worktreeRemoved"], false);
    assert_eq!(w.cmd("legion unit close ada").json()["worktreeRemoved"], true);
}

#[test]
fn a_worktree_that_was_deleted_by_hand_still_closes_and_closing_can_be_repeated() {
    let w = with_ada();
    std::fs::remove_dir_all(w.worktree("ada")).unwrap();
    w.cmd("legion unit close ada").ok();
    w.cmd("legion unit close ada").ok();
    assert_eq!(w.sh("git worktree list").lines().count(), 1);
}

#[test]
fn closing_ends_children_and_a_command_that_ignores_the_polite_signal() {
    let w = World::new();
    w.spawn("ada", "trap '' TERM; sleep 600 & echo child $!; wait");
    let child = w.await_output("ada", "child").replace("child", "");
    w.cmd("legion unit close ada").ok();
    until("the child to end", || {
        matches!(w.cmd(&format!("ps -o state= -p {child}")).run().stdout.trim(), "" | "Z")
    });
}

#[test]
fn unusual_repositories_give_the_same_results_as_git() {
    let sparse = "mkdir in out; touch in/a out/b; git add .; git commit -qm dirs; git sparse-checkout set --sparse-index in";
    let smudge = "git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z'; \
                  echo 'readme filter=up' >.gitattributes; git add .; git commit -qm filter";
    let has_reftable = World::new().cmd("git init -q --ref-format=reftable ../probe").run().code == Some(0);
    let kinds = [
        ("shop", if has_reftable { "--ref-format=reftable" } else { "" }, "true"),
        ("shop", "--object-format=sha256", "true"),
        ("shop", "", sparse),
        ("shop", "", "git config core.splitIndex true"),
        ("shop", "", smudge),
        ("my shop #{x};", "", "true"),
    ];
    for (name, flags, prepare) in kinds {
        let w = World::with_repository(name, flags);
        w.sh(prepare);
        w.spawning("ada", "touch new; git add new; git commit -qm new; echo committed; cat").ok();
        w.await_output("ada", "committed");
        w.sh("git commit -q --allow-empty -m ahead");
        let ship = &w.cmd("fleet missions --repo").json()[0];
        assert_eq!(
            json!([ship["branch"], ship["ahead"], ship["behind"], ship["dirty"]]),
            json!(["legion/ada", 1, 1, 0]),
            "{flags}{prepare}"
        );
        assert_eq!(work(&w, "cat readme") == "SHOP\n", prepare == smudge);

        work(&w, "touch stray");
        let closed = w.cmd("legion unit close ada --force").json();
        assert_eq!(
            w.sh(&format!("git diff --name-only legion/ada {}", text(&closed["recoveryRef"]))),
            "stray"
        );
        assert_eq!(closed["unmerged"], 1);
    }
}

#[test]
fn work_that_status_does_not_show_is_not_lost() {
    let w = with_ada();
    work(
        &w,
        "echo vendor >.gitignore; git add .; git commit -qm ignore; git clone -q . vendor/lib; touch vendor/lib/patch",
    );
    assert!(w.cmd("legion unit close ada --force").fails(1, "nested-work").contains("vendor/lib"));
    work(&w, "git -C vendor/lib stash -uq");
    w.cmd("legion unit close ada --force").fails(1, "nested-work");
    work(
        &w,
        "git -C vendor/lib stash drop -q; git tag v1; git clone -q --depth 1 --branch v1 file://$PWD vendor/tagged; git update-index --assume-unchanged readme; echo hidden >readme",
    );
    assert!(w.cmd("legion unit close ada").fails(1, "uncommitted-work").contains("readme"));
    let saved = text(&w.cmd("legion unit close ada --force").json()["recoveryRef"]);
    assert_eq!(w.sh(&format!("git show {saved}:readme")), "hidden");
}

#[test]
fn close_follows_its_own_worktree_and_spares_another_in_the_same_place() {
    let w = with_ada();
    w.sh("git worktree move ../shop.worktrees/ada ../moved; git worktree add -q ../shop.worktrees/ada -b mine; git -C ../moved switch -qc other");
    assert!(w.cmd("legion unit close ada").ok().stderr.contains("kept other"));
    assert!(w.worktree("ada").join("readme").exists() && !w.home.join("moved").exists());
}

#[test]
fn what_a_command_leaves_running_ends_with_it() {
    let w = World::new();
    w.spawn("ada", "sleep 600 & echo child $!");
    let child = w.await_output("ada", "child").replace("child", "");
    until("the child to end", || {
        matches!(w.cmd(&format!("ps -o state= -p {child}")).run().stdout.trim(), "" | "Z")
    });
}

#[test]
fn a_branch_that_is_being_looked_at_is_not_taken_for_merged() {
    let w = with_ada();
    work(&w, "git commit -q --allow-empty -m mine");
    w.sh("git checkout -q --detach legion/ada; legion unit close ada");
    assert_eq!(w.sh("git log -1 --format=%s legion/ada"), "mine");
}
