//! "Landed" means that the reviewed content is on the target, and nothing else is.

use super::{BLOCK, CHAIN, ONE, PASS, WORK, tasks, wait_until};
use crate::support::{World, text, until};

/// A run in which T1 and T3 have landed, and T2 waits for an answer.
fn stopped_midway(settings: &str) -> World {
    let asks = "[ $LEGION_TASK != T2 -o -e $HOME/go ] || exec legion task block T2 --reason why";
    let w = World::planned(&format!("{asks}\n{WORK}"), PASS, CHAIN);
    w.configure(settings);
    w.sh("git clone -q --bare . ../remote; git remote add origin ../remote; git tag before");
    w.running("").fails(3, "needs-council");
    w.sh("touch ../go");
    w.answer("--approve");
    w
}

#[test]
fn a_ships_commit_on_the_target_stops_the_run() {
    let in_primary = "(cd $HOME/shop; touch stray; git add -A; git commit -qm stray)";
    let on_branch = "touch stray; git add -A; git commit -qm stray; git update-ref refs/heads/next HEAD";
    for (trespass, flags) in [(in_primary, ""), (on_branch, "--into next")] {
        let w = World::planned(&format!("{trespass}\n{WORK}"), PASS, ONE);
        assert!(w.running(flags).fails(3, "needs-council").contains("has not passed review"));
        assert_eq!(w.turns("reviewer"), 0);
        w.answer("--approve");
        w.assert_clean(&w.running("--resume").json());
    }
}

#[test]
fn unreviewed_work_that_the_person_merges_stops_the_run_and_their_own_does_not() {
    for merge in ["merge --no-ff -m mine", "cherry-pick"] {
        let asks = "[ -e $HOME/go ] || exec legion task block T1 --reason why";
        let w = World::planned(
            &format!("touch half; git add -A; git commit -qm half; {asks}\n{WORK}"),
            PASS,
            ONE,
        );
        w.running("").fails(3, "needs-council");
        w.answer("--approve");
        w.sh("touch ../go mine; git add -A; git commit -qm mine; git tag own");
        w.sh(&format!("git {merge} $(git branch --list 'legion/*' --format '%(refname)')"));
        assert!(w.running("--resume").fails(3, "needs-council").contains("has not passed review"));
        w.sh("git reset -q --hard own");
        w.assert_clean(&w.running("--resume").json());
    }
}

#[test]
fn what_was_submitted_from_another_branch_lands() {
    let w = World::planned(&format!("git switch -qc elsewhere; {WORK}"), PASS, ONE);
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("ls | xargs"), "T1 readme");
}

#[test]
fn rejected_content_never_lands_through_another_task() {
    for method in ["merge", "squash"] {
        let developer = format!(
            "case $LEGION_TASK,$(grep -c ^developer.$LEGION_TASK $HOME/turns) in
               T1,1) echo secret >key; git add -A; git commit -qm key ;;
               T1,*) git reset -q --hard HEAD~2 ;;
               T2,1) {}; git merge -q $(cat $HOME/rejected) ;;
               T2,*) git reset -q --hard main ;;
             esac\n{WORK}",
            wait_until("[ -s $HOME/rejected ]")
        );
        let reviewer = format!(
            "if [ $LEGION_TASK = T1 -a -e key ]; then git rev-parse HEAD~ >$HOME/rejected; {BLOCK}; else {PASS}; fi"
        );
        let w = World::planned(&developer, &reviewer, &tasks(2));
        w.configure(&format!("land.method: {method}"));
        w.assert_clean(&w.running("").json());
        assert_eq!(w.sh("ls | xargs; git log --oneline main -- key"), "T1 T2 readme", "{}", w.team_log());
    }
}

#[test]
fn a_submit_in_the_middle_of_a_rebase_is_refused() {
    let midway = "git commit -qm a --allow-empty; git rebase -q --exec false HEAD~
        legion task submit T1 --summary x --format json 2>$HOME/refusal; git rebase --abort";
    let w = World::planned(&format!("{midway}\n{WORK}"), PASS, ONE);
    w.assert_clean(&w.running("").json());
    let refusal = w.sh("cat ../refusal");
    assert!(refusal.contains("git-unfinished") && refusal.contains("git rebase --continue"), "{refusal}");
}

#[test]
fn what_has_landed_still_counts_after_a_pull_with_rebase() {
    for method in ["merge", "squash"] {
        let w = stopped_midway(&format!("land.method: {method}"));
        w.sh("git clone -q ../remote ../other; cd ../other; touch theirs; git add -A; git commit -qm theirs; git push -q");
        w.sh("git pull -q --rebase origin main");
        w.assert_clean(&w.running("--resume").json());
        assert_eq!(w.sh("ls | xargs; git log --oneline -- T1 | wc -l"), "T1 T2 T3 readme theirs\n1");
    }
}

#[test]
fn a_target_that_was_reset_is_noticed_and_landed_on_again() {
    let w = stopped_midway("");
    w.sh("git reset -q --hard before");
    assert!(w.running("--resume").fails(3, "needs-council").contains("no longer holds T1, T3"));
    w.running("--resume").fails(3, "needs-council");
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
    assert_eq!((w.sh("ls | xargs").as_str(), w.turns("developer T1")), ("T1 T2 T3 readme", 1));
}

#[test]
fn cancelling_all_that_was_lost_answers_the_question() {
    let w = stopped_midway("");
    w.sh("git reset -q --hard before");
    w.running("--resume").fails(3, "needs-council");
    w.cmd("fleet cancel T1").ok();
    assert!(w.cmd("fleet needs").run().stdout.contains("no longer holds"));
    w.cmd("fleet cancel T3").ok();
    assert_eq!(w.cmd("fleet needs").json(), serde_json::json!([]));
}

#[test]
fn a_repository_that_was_moved_is_named_and_resumes_from_its_new_place() {
    for moved in ["shop", "shop shop.worktrees"] {
        let w = World::planned(WORK, &format!("[ -e $HOME/go ] && {PASS} || sleep 600"), ONE);
        let team = text(&w.cmd("legion team form --plan ../plan.yaml").json()["id"]);
        until("the review", || {
            w.cmd("fleet tick --mux headless").ok().code == Some(0) && w.turns("reviewer") == 1
        });
        w.sh(&format!("cd ..; touch go; mkdir away; mv {moved} away; mkdir shop"));
        assert!(w.cmd("fleet run --resume --team").arg(&team).fails(1, "no-repository").contains("moved"));
        let result = w.cmd("fleet run --resume").dir(w.home.join("away/shop")).json();
        assert_eq!((&result["landed"][0], w.turns("developer")), (&"T1".into(), 1));
        assert_eq!(w.sh("cd ../away/shop; ls | xargs; git worktree list | wc -l"), "T1 readme\n1");
    }
}
