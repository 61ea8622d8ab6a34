//! Repositories as people really have them.

use super::{CHAIN, ONE, PASS, WORK};
use crate::support::{World, write};

/// Spawns, lands and runs in `folder`, whose worktrees must go to `beside`.
fn everything_works_in(mut w: World, folder: &str, beside: &str) {
    w.repo = w.home.join(folder);
    w.spawn("ada", "pwd >$HOME/place; touch ada; git add -A; git commit -qm ada");
    w.await_status("ada", "exited");
    assert_eq!(w.sh("cat $HOME/place"), format!("{}/{beside}/ada", w.home.display()));
    w.cmd("fleet land legion/ada --check true").ok();
    w.cmd("legion unit close ada").ok();
    let result = w.cmd("fleet run --mux headless").arg(w.home.join("plan.yaml")).json();
    assert_eq!(
        (&result["status"], w.sh("ls | xargs; git status --short").as_str()),
        (&"dissolved".into(), "T1 ada readme")
    );
    assert!(!w.home.join(beside).exists());
}

#[test]
fn a_project_that_is_a_submodule() {
    let w = World::planned(WORK, PASS, ONE);
    w.sh("git init -q ../outer; cd ../outer; git submodule -q add ../shop inner; git commit -qm inner");
    everything_works_in(w, "outer/inner", "outer/inner.worktrees");
}

#[test]
fn a_project_that_is_a_worktree_of_a_bare_repository() {
    let w = World::planned(WORK, PASS, ONE);
    w.sh("git clone -q --bare . ../store.git; git -C ../store.git worktree add -q ../work main");
    everything_works_in(w, "work", "store.git.worktrees");
}

#[test]
fn a_plan_in_a_package_of_a_monorepo_runs_in_that_folder() {
    let w = World::planned(&format!("test -e api.c && {WORK}"), &format!("test -e api.c && {PASS}"), ONE);
    let package = w.repo.join("packages/api");
    write(&package.join("api.c"), "");
    w.sh("git add -A; git commit -qm api; sed 's/^checks.*/checks: ls api.c/' ../plan.yaml >packages/api/plan.yaml
          echo 'setup: ls api.c' >>packages/api/plan.yaml; echo plan.yaml >>.git/info/exclude");
    w.assert_clean(&w.cmd("fleet run plan.yaml --mux headless").dir(&package).json());
    assert!(package.join("T1").exists());
}

#[test]
fn review_and_landing_check_the_commit_that_a_submodule_was_moved_to() {
    let bump = "[ $LEGION_TASK != T1 ] || git -C lib checkout -q two";
    let check = "test ! -e T1 || grep -q two lib/version";
    let w = World::planned(&format!("{bump}\n{WORK}"), &format!("{{ {check}; }} && {PASS}"), CHAIN);
    w.sh("git init -q ../lib; cd ../lib; for v in two one; do echo $v >version; git add -A; git commit -qm $v; git tag $v; done
          cd ../shop; git submodule -q add ../lib; git commit -qm lib");
    w.configure(&format!("checks: {check}"));
    assert_eq!(w.running("").json()["status"], "dissolved");
    assert_eq!(w.sh("git rev-parse main:lib"), w.sh("git -C lib rev-parse two"));
    assert_eq!(w.turns(""), 7, "{}", w.team_log());
}
