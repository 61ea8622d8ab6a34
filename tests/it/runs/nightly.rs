//! The second night: a list that is run again, beside a person who keeps working.

use serde_json::json;

use super::{PASS, WORK, by_turn, wait_until};
use crate::support::{Cmd, Ran, World, text, until};

impl World {
    /// A world with the committed list `TODO.md`, whose developer runs this script.
    pub fn listed(developer: &str, list: &str) -> Self {
        let w = Self::planned(developer, PASS, "");
        w.configure("checks: ['true']\nroles: {developer: {command: developer, count: 2}, reviewer: {command: reviewer}}");
        w.commit(&[("TODO.md", list)]);
        w
    }

    pub fn tonight(&self, flags: &str) -> Cmd {
        self.cmd(&format!("fleet run TODO.md --mux headless {flags}"))
    }
}

const TWO: &str = "- [ ] Cart\n- [ ] Pay\n";
const SQUASH: &str = "git merge -q --squash trial; git commit -qm 'The night'";

#[test]
fn a_branch_that_a_run_has_cut_follows_its_trunk_and_any_other_is_said_to_be_behind() {
    let w = World::listed(&format!("ls >$HOME/seen-$LEGION_TASK; {WORK}"), "- [ ] Cart\n");
    w.tonight("--into trial").ok();
    w.sh("git branch release");
    w.commit(&[("TODO.md", TWO), ("today", "mine\n")]);
    assert_eq!(w.tonight("--into trial").json()["landed"], json!(["pay"]));
    assert_eq!(w.sh("xargs <../seen-pay"), "TODO.md cart readme today");
    assert!(w.tonight("--into release --dry-run").ok().stderr.contains("release is 1 commit behind main"));

    w.commit(&[("cart", "mine\n")]);
    assert!(w.tonight("--into trial").fails(3, "target-behind").contains("Merge main into trial"));
}

#[test]
fn a_run_goes_on_after_its_branch_was_squashed_and_deleted() {
    let asks = "[ $LEGION_TASK != pay -o -e $HOME/go ] || exec legion task block pay --reason why";
    let w = World::listed(&format!("{asks}\n{WORK}"), "- [ ] Cart\n- [ ] Pay (after: Cart)\n");
    w.tonight("--into trial").fails(3, "needs-council");
    w.sh(&format!("{SQUASH}; git branch -qD trial; touch ../go"));
    w.commit(&[("TODO.md", "- [ ] Cart\n- [ ] Pay (after: Cart)\n- [ ] Ship\n")]);
    assert!(w.tonight("--into other").fails(1, "other-target").contains("fleet cancel --all"));
    w.answer("--approve");
    w.assert_clean(&w.tonight("--into trial").json());
    assert_eq!(
        (w.turns("developer cart"), w.sh("git diff --name-only main trial | xargs")),
        (1, "pay ship".into())
    );
}

#[test]
fn work_that_is_left_keeps_its_ticks_beside_new_items() {
    let w = World::listed(WORK, TWO);
    w.tonight("--into trial --write-back").ok();
    w.commit(&[("TODO.md", "- [ ] Cart\n- [ ] Pay\n- [ ] Ship\n")]);
    assert_eq!(w.tonight("--into trial --write-back").json()["landed"], json!(["ship"]));
    assert_eq!(w.sh("git show trial:TODO.md"), "- [x] Cart\n- [x] Pay\n- [x] Ship");
}

#[test]
fn a_commit_that_the_person_has_amended_has_arrived() {
    let w = World::listed(WORK, "- [ ] Cart\n");
    w.tonight("--into trial").ok();
    w.sh("git merge -q trial; echo mine >cart; git commit -qa --amend --no-edit; git branch -qD trial");
    assert_eq!(w.tonight("").json()["status"], "landed-already");
}

#[test]
fn a_trailer_without_its_work_is_no_arrival() {
    let w = World::listed(WORK, TWO);
    w.tonight("--into trial").ok();
    w.sh("git merge -q --squash trial; git rm -qf pay; git commit -qm \"$(git log --format=%B ..trial)\"");
    assert_eq!(w.tonight("").json()["landed"], json!(["pay"]));
}

#[test]
fn a_task_that_needed_no_change_is_ticked_and_not_paid_for_again() {
    for first_night in ["", "--write-back"] {
        let nothing =
            "[ $LEGION_TASK != pay ] || exec legion task submit pay --summary done --no-change 'It is there'";
        let w = World::listed(&format!("{nothing}\n{WORK}"), TWO);
        assert_eq!(w.tonight(first_night).json()["noChange"], json!(["pay"]));
        w.tonight("--write-back").ok();
        assert_eq!(
            (w.sh("cat TODO.md; git status --short"), w.turns("developer")),
            ("- [x] Cart\n- [x] Pay".into(), 2)
        );
    }
}

#[test]
fn only_the_task_that_meets_an_uncommitted_edit_waits() {
    let w = World::listed(WORK, "- [ ] Cart\n- [ ] Pay\n- [ ] Ship\n");
    w.sh("echo mine >pay; echo '- [ ] New' >>TODO.md; touch -t 202001010000 pay");
    assert!(
        w.tonight("--write-back --only cart pay ship")
            .fails(3, "needs-council")
            .contains("uncommitted changes")
    );
    assert_eq!(w.sh("cat pay TODO.md"), "mine\n- [x] Cart\n- [ ] Pay\n- [x] Ship\n- [ ] New");
    assert_eq!(w.sh("git diff HEAD --numstat"), "1\t0\tTODO.md");

    w.sh("touch pay");
    let resumed = w.cmd("fleet resume --format json").start();
    w.sh("rm pay");
    assert_eq!(Ran::of(resumed).json()["status"], "dissolved");
    w.assert_uncharged();
    assert_eq!(
        (w.turns("developer"), w.sh("grep -c x TODO.md; git status --short")),
        (3, "3\n M TODO.md".into())
    );
}

#[test]
fn a_list_that_is_partly_staged_is_waited_for() {
    let w = World::listed(WORK, TWO);
    w.sh("(echo; echo Staged) >>TODO.md; git add TODO.md; echo Unstaged >>TODO.md");
    w.sh("touch -t 202001010000 TODO.md");
    assert!(w.tonight("--write-back").fails(3, "needs-council").contains("uncommitted changes"));
    assert_eq!(w.sh("git show :TODO.md | tail -1; tail -1 TODO.md"), "Staged\nUnstaged");
    assert!(!w.cmd("fleet needs").ok().stdout.contains("halted"));

    w.sh("git commit -qam Notes");
    assert_eq!(w.cmd("fleet resume").json()["status"], "dissolved");
    w.assert_uncharged();
    assert_eq!(w.sh("cat TODO.md"), "- [x] Cart\n- [x] Pay\n\nStaged\nUnstaged");
}

#[test]
fn a_commit_whose_editor_is_open_is_waited_for() {
    for command in ["git commit -a", "git commit"] {
        commit_during_a_run(command);
    }
}

fn commit_during_a_run(command: &str) {
    let w = World::listed(&format!("{}; {WORK}", wait_until("[ -e $HOME/editing ]")), "- [ ] Cart\n");
    w.stand_in(
        "editor",
        &format!("touch $HOME/editing; {}; echo Mine >\"$1\"", wait_until("[ -e $HOME/saved ]")),
    );
    w.sh("echo more >>readme; git add readme");
    let run = w.tonight("--format json").start();
    let commit = w.cmd(command).env("GIT_EDITOR", "editor").start();
    until("the review", || w.turns("reviewer") == 1 && w.outcomes() == ["landing"]);
    w.sh("touch ../saved");
    assert_eq!(Ran::of(commit).code, Some(0));
    w.assert_clean(&Ran::of(run).json());
    assert_eq!(w.sh("git log -2 --format=%s"), "Cart\nMine");
}

#[test]
fn a_list_lands_one_commit_a_task_with_a_subject_that_the_hook_accepts() {
    let work = "touch $LEGION_TASK; git add -A; git commit -qm \"feat: add $LEGION_TASK\"; echo x >$LEGION_TASK; git commit -qam 'fix: it'
        legion task submit $LEGION_TASK --summary done";
    let w = World::listed(work, "- [ ] Cart\n- [ ] Pay (after: Cart)\n");
    w.git_hook("commit-msg", "head -1 \"$1\" | grep -qE '^(feat|fix|chore): '");
    w.assert_clean(&w.tonight("").json());
    w.cmd("fleet undo pay").ok();
    assert_eq!(w.sh("git log -4 --format=%s"), "chore: revert pay\nfeat: add pay\nfeat: add cart\nfiles");

    w.cmd("legion config set land.message 'Do {title}'").ok();
    assert!(w.tonight("--again").fails(3, "needs-council").contains("`land.message`"));
    assert_eq!(w.turns("developer"), 2);
}

#[test]
fn an_order_for_a_task_that_has_landed_becomes_a_follow_up() {
    let first = by_turn("cart,1) echo 'the first line' >cart ;;");
    let w =
        World::listed(&format!("cp $LEGION_BRIEF $HOME/brief-$LEGION_TASK; {first}\n{WORK}"), "- [ ] Cart\n");
    w.tonight("").ok();
    w.commit(&[("TODO.md", TWO)]);
    w.tonight("").ok();
    let ids =
        ["Round it up", "And log it"].map(|words| text(&w.cmd("fleet tell cart").arg(words).json()["id"]));
    assert_eq!(ids, ["cart-f1", "cart-f2"]);
    w.commit(&[("TODO.md", "- [ ] Cart\n- [ ] Pay\n- [ ] Ship\n")]);
    assert_eq!(w.tonight("").json()["landed"], json!(["cart-f1", "cart-f2", "ship"]));
    let brief = w.sh("cat ../brief-cart-f1");
    assert!(
        ["Round it up", "+the first line", "summary:", "did "].iter().all(|words| brief.contains(words)),
        "{brief}"
    );
    assert_eq!(w.cmd("fleet tell cart 'Once more'").json()["id"], "cart-f3");
    w.sh("git rm -q cart; git commit -qm 'No cart'");
    w.cmd("fleet tell cart Again").fails(3, "not-landed");
}

#[test]
fn one_pull_request_is_opened_once_whatever_fails_and_gets_later_work() {
    let w = World::listed(WORK, "- [ ] Cart\n");
    let forge = w.on_github();
    forge.edit(|state| state["refusals"] = json!({"PullRequestCreate": "Something went wrong"}));
    w.tonight("--pr").fails(3, "needs-council");
    assert!(text(&w.cmd("fleet needs").json()[0]["question"]).contains("was not opened"));
    forge.edit(|state| state["refusals"] = json!({}));
    w.assert_clean(&w.tonight("--pr").json());
    assert!(text(&forge.pulls()[0]["body"]).contains("The run has finished"));
    assert_eq!(w.tonight("--pr").json()["status"], "landed-already");

    w.commit(&[("TODO.md", TWO)]);
    forge.edit(|state| state["refusals"] = json!({"PullRequestCreate": "A pull request already exists"}));
    assert_eq!(w.tonight("--pr").json()["pullRequest"], "https://github.com/acme/shop/pull/1");
    let files = w.sh(&format!(
        "git -C ../forge/acme/shop.git ls-tree --name-only {} | xargs",
        forge.pulls()[0]["headRefName"]
    ));
    assert_eq!(
        (files.as_str(), w.turns("developer"), forge.pulls().len()),
        ("TODO.md cart pay readme", 2, 1)
    );
}

/// Cart lands on the first night, and Pay asks a question. The person merges that work, and answers.
fn after_an_unfinished_night(list: &str) -> World {
    let asks = "touch pay; git add -A; git commit -qm part; exec legion task block pay --reason 'How?'";
    let cases = by_turn(&format!("pay,1) {asks} ;;\nship,1) ls >$HOME/seen ;;"));
    let w = World::listed(&format!("{cases}\n{WORK}"), list);
    w.tonight("--into trial --write-back").fails(3, "needs-council");
    w.sh("git merge -q trial");
    w.answer("--answer Cash");
    w
}

#[test]
fn a_later_phase_starts_on_all_of_an_earlier_one_though_some_is_ticked() {
    let w = after_an_unfinished_night("## Phase 1\n- [ ] Cart\n- [ ] Pay\n## Phase 2\n- [ ] Ship\n");
    w.tonight("--into trial --write-back").ok();
    assert_eq!(w.sh("xargs <../seen"), "TODO.md cart pay readme");
}

#[test]
fn work_that_is_deleted_with_its_item_stays_out_and_stops_nothing() {
    let w = after_an_unfinished_night(TWO);
    w.sh("git rm -q cart; echo '- [ ] Pay' >TODO.md; git commit -qam 'No cart'");
    assert_eq!(w.tonight("--into trial --write-back").json()["landed"], json!(["pay"]));
    assert_eq!(
        (w.sh("git ls-tree --name-only trial | xargs"), w.turns("developer cart")),
        ("TODO.md pay readme".into(), 1)
    );
}

#[test]
fn undoing_a_task_opens_the_box_that_the_person_has_merged() {
    let w = after_an_unfinished_night(TWO);
    w.tonight("--into trial --write-back").ok();
    w.cmd("fleet undo cart").ok();
    assert_eq!(w.sh("git show trial:TODO.md"), "- [ ] Cart\n- [x] Pay");
}

#[test]
fn a_task_that_has_begun_waits_for_a_new_dependency() {
    let w = after_an_unfinished_night(TWO);
    w.commit(&[("TODO.md", "- [x] Cart\n- [ ] Pay (after: Tax)\n- [ ] Tax\n")]);
    w.tonight("--into trial --write-back").ok();
    let turns = w.sh("grep -E 'pay|tax' ../turns | tail -4 | xargs");
    assert_eq!(turns, "developer tax reviewer tax developer pay reviewer pay");
}
