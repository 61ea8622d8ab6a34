//! Set-up, hooks and signing that misbehave: whose problem each is.

use super::{CHAIN, ONE, PASS, WORK};
use crate::support::{Ran, World, until};

#[test]
fn what_set_up_and_a_checkout_hook_leave_is_nobodys_change() {
    let w = World::planned(WORK, PASS, CHAIN);
    w.sh("echo 1 >package-lock.json; git add -A; git commit -qm lock");
    w.configure("setup: echo 2 >package-lock.json; touch generated");
    w.git_hook("post-checkout", "date >stamp");
    w.assert_clean(&w.running("").json());
    assert_eq!(
        w.sh("git ls-files | xargs; git show main:package-lock.json"),
        "T1 T2 T3 package-lock.json readme\n1"
    );
    assert_eq!(w.turns("developer"), 3);
    assert!(!w.sh("cat .git/info/exclude").contains("generated"));

    w.spawn("ada", "true");
    w.await_status("ada", "exited");
    w.cmd("legion unit close ada").ok();
}

#[test]
fn an_agents_own_change_to_a_file_that_set_up_rewrote_does_land() {
    let w = World::planned(&format!("echo 33 >version; {WORK}"), PASS, ONE);
    w.sh("echo 1 >version; git add -A; git commit -qm version");
    w.configure("setup: echo 2 >version");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("cat version"), "33");
}

#[test]
fn signing_that_fails_halts_the_run_in_gits_words_and_costs_no_task() {
    let w = World::planned(WORK, PASS, ONE);
    w.configure("");
    w.sh("git config gpg.program false; git config commit.gpgsign true");
    assert!(w.running("").fails(3, "needs-council").contains("failed to sign"));
    assert_eq!(w.turns(""), 0);
    w.sh("git config commit.gpgsign false");
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
}

#[test]
fn a_hook_that_hangs_at_landing_halts_the_run_and_can_be_interrupted() {
    let w = World::planned(&format!("touch $HOME/hang; {WORK}"), PASS, ONE);
    w.configure("checkTimeout: 5s");
    let hang = "case $PWD in *.landing*) [ ! -e $HOME/hang ] || { echo stuck; echo $$ >$HOME/hook; sleep 600; }; esac";
    w.git_hook("commit-msg", hang);
    let dispatcher = w.running("").start();
    until("the hook", || w.home.join("hook").exists());
    w.sh(&format!("kill -INT {}", dispatcher.id()));
    assert_eq!(Ran::of(dispatcher).code, Some(130));

    let said = w.running("--resume").fails(3, "needs-council");
    assert!(said.contains("had not finished after 5s") && said.contains("stuck"), "{said}");
    w.assert_uncharged();
    w.sh("! ps -o stat= -p $(cat ../hook) | grep -v Z; rm ../hang");
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
    assert_eq!(w.turns("developer"), 1);
}

#[test]
fn a_hook_or_set_up_that_fails_only_with_a_change_sends_that_task_back() {
    for in_hook in [true, false] {
        let careless = "if grep -q 'no litter' $LEGION_BRIEF; then rm litter; else touch litter; fi";
        let w = World::planned(&format!("{careless}; {WORK}"), PASS, ONE);
        let objects = "[ ! -e litter ] || { echo no $(ls lit*); exit 1; }";
        if in_hook {
            w.configure("land.method: squash");
            w.git_hook("pre-commit", &format!("case $PWD in *.landing*) {objects}; esac"));
        } else {
            w.configure(&format!("setup: '{objects}'\nworktrees.reuse: false"));
        }
        w.assert_clean(&w.running("").json());
        assert_eq!((w.turns("developer"), w.sh("ls | xargs").as_str()), (2, "T1 readme"), "{}", w.team_log());
    }
}

#[test]
fn set_up_that_fails_for_a_while_is_tried_again_and_costs_no_task() {
    let w = World::planned(WORK, PASS, CHAIN);
    w.configure("setup: echo >>$HOME/setups; case $(wc -l <$HOME/setups) in 1|3|4|5|6) exit 1; esac");
    w.assert_clean(&w.running("").json());
    w.assert_uncharged();
    assert_eq!(w.turns("developer"), 3);
}

#[test]
fn set_up_that_goes_on_failing_is_one_question_for_the_whole_run() {
    let w = World::planned(WORK, PASS, CHAIN);
    w.configure("setup: case $PWD in *.landing*) ;; *) ls $HOME/registry; esac");
    assert!(w.running("").fails(3, "needs-council").contains("registry"));
    w.assert_uncharged();
    w.sh("touch ../registry");
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
}
