//! Nobody's work is lost, and what the target does not hold is not called landed.

use serde_json::json;

use super::{CHAIN, ONE, PASS, WORK, by_turn, tasks, wait_until};
use crate::support::{World, text};

const LIST: &str = "- [ ] One\n- [ ] Two\n- [ ] Three\n";

fn remarks(w: &World) -> String {
    w.cmd("fleet report").json()["tasks"].to_string()
}

#[test]
fn taking_back_what_the_target_gained_is_flagged_with_its_cure() {
    let tidies = format!(
        "T2,1) {}; git reset -q --soft main ;;
        T2,*) eval \"$(grep -o 'git diff --binary.*--3way' $LEGION_BRIEF | head -1)\" ;;",
        wait_until("git cat-file -e main:T1 2>/dev/null")
    );
    let persons = format!(
        "T1,*) {}; (cd $HOME/shop; echo mine >>readme; GIT_COMMITTER_NAME=me git commit -qam mine) ;;",
        wait_until("grep -q T2 $HOME/turns")
    );
    let reviewer = format!(
        "{PASS} || legion task review $LEGION_TASK --verdict block --finding 'It reverts T1' --flag 1"
    );
    let w = World::planned(
        &format!("{}\n{WORK}", by_turn(&format!("{persons}\n{tidies}"))),
        &reviewer,
        &tasks(2),
    );
    w.assert_clean(&w.running("").json());
    assert!(w.team_log().contains("flagged reverts"), "{}", w.team_log());
    assert_eq!(w.sh("ls | xargs; cat readme"), "T1 T2 readme\nshop\nmine");
}

#[test]
fn an_honest_merge_or_rebase_is_not_flagged() {
    for catching_up in ["merge", "rebase"] {
        let waits = wait_until("git cat-file -e main:T1 2>/dev/null");
        let cases = format!(
            "T1,*) {} ;; T2,*) git commit -qm early --allow-empty; {waits}; git {catching_up} -q main; echo more >>T1 ;;",
            wait_until("grep -q T2 $HOME/turns")
        );
        let w = World::planned(&format!("{}\n{WORK}", by_turn(&cases)), PASS, &tasks(2));
        w.assert_clean(&w.running("").json());
    }
}

#[test]
fn work_on_or_beside_what_set_up_wrote_is_committed_and_the_person_sees_their_own() {
    let setup = r#"setup: echo made >config.json; mkdir -p docs/api; for n in $(seq 250); do echo $n >docs/api/$n; done; touch "$(printf 'caf\351')""#;
    let person = "(cd $HOME/shop; touch config.json; git status --short >$HOME/theirs; rm config.json)";
    let work = format!(
        "{person}; echo edited >config.json; echo guide >docs/guide.md; echo extra >docs/api/extra.md; {WORK} || {{ {WORK}; }}"
    );
    let w = World::planned(&work, PASS, ONE);
    w.configure(&format!("{setup}\nchecks: echo checked >docs/api/7"));
    let excluded = w.sh("cat .git/info/exclude");
    w.assert_clean(&w.running("").json());
    assert_eq!(
        w.sh("git ls-files | xargs; cat config.json"),
        "T1 config.json docs/api/extra.md docs/guide.md readme\nedited"
    );
    assert_eq!((w.sh("cat ../theirs").as_str(), w.sh("cat .git/info/exclude")), ("?? config.json", excluded));
}

#[test]
fn an_edit_to_what_set_up_wrote_keeps_a_ship_from_being_closed() {
    let w = World::new();
    w.configure("setup: echo made >config.json");
    w.spawn("ada", "echo edited >config.json");
    w.await_status("ada", "exited");
    assert!(w.cmd("legion unit close ada").fails(1, "uncommitted-work").contains("config.json"));
}

#[test]
fn what_the_person_has_reverted_or_reset_is_not_landed_and_runs_again() {
    let landing = "$(git log -1 --format=%H --grep '^Legion-Task: T2')";
    for (method, undo) in [
        ("merge", format!("git revert --no-edit -m 1 {landing}")),
        ("merge", format!("git revert --no-edit {landing}^2")),
        ("squash", format!("git revert --no-commit {landing}; git commit -m 'Not yet'")),
        ("rebase", format!("git reset --hard {landing}^")),
    ] {
        let w = World::planned(WORK, PASS, "tasks: [{id: T1, title: A}, {id: T2, title: B, depends_on: T1}]");
        w.configure(&format!("land.method: {method}"));
        w.assert_clean(&w.running("").json());
        w.sh(&undo);
        assert_eq!(w.outcomes(), ["landed", "undone"], "{undo}");
        assert_eq!(w.running("--resume").json()["landed"], json!(["T1"]));
        assert_eq!(w.running("").json()["landed"], json!(["T2"]));
        assert_eq!(w.sh("ls | xargs"), "T1 T2 readme");
    }
}

#[test]
fn later_work_on_a_tasks_lines_is_no_revert() {
    let revert = "git revert --no-edit -m 1 HEAD";
    for later in [
        "git mv T1 moved",
        "echo other >T1",
        "cat T1 >>readme; git rm T1",
        &format!("{revert}; git revert --no-edit HEAD; echo more >>T1"),
    ] {
        let w = World::planned(WORK, PASS, ONE);
        w.assert_clean(&w.running("").json());
        w.sh(&format!("{later}; git commit -qam later"));
        assert_eq!(
            (w.outcomes(), text(&w.running("").json()["status"])),
            (vec!["landed".into()], "landed-already".into()),
            "{later}"
        );
    }
}

#[test]
fn a_revert_during_the_run_stops_it_until_the_task_may_land_again() {
    let w = World::planned(
        &format!("{}\n{WORK}", by_turn("T2,1) exec legion task block T2 --reason why ;;")),
        PASS,
        CHAIN,
    );
    w.running("").fails(3, "needs-council");
    w.answer("--approve");
    w.sh("git revert --no-edit -m 1 $(git log -1 --format=%H --grep '^Legion-Task: T1')");
    assert!(w.running("--resume").fails(3, "needs-council").contains("no longer holds T1,"));
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
    assert_eq!(
        (w.sh("ls | xargs").as_str(), w.outcomes()),
        ("T1 T2 T3 readme", vec!["landed".to_owned(); 3])
    );
}

#[test]
fn the_report_names_a_commit_that_came_after_the_submit() {
    let late = "touch late; git add -A; git commit -qm late; git rev-parse --short=12 HEAD >$HOME/late";
    let w = World::planned(
        &format!("{WORK}; {late}"),
        &format!("{}; {PASS}", wait_until("[ -s $HOME/late ]")),
        ONE,
    );
    w.assert_clean(&w.running("").json());
    assert!(remarks(&w).contains(&w.sh("cat ../late")), "{}", remarks(&w));
}

/// A checklist whose first item's developer runs `first` before its usual work.
fn listed(first: &str, settings: &str) -> World {
    let w = World::planned(&format!("case $LEGION_TASK in one*) {first} ;; esac\n{WORK}"), PASS, "");
    w.configure(&format!("checks: ['true']\nroles: {{developer: {{command: developer, count: 3}}, reviewer: {{command: reviewer}}}}\n{settings}"));
    w.commit(&[("TODO.md", LIST)]);
    w
}

#[test]
fn only_a_landing_ticks_a_box() {
    let ticks = r"sed -i.old 's/\[ \]/[x]/' TODO.md; rm TODO.md.old; git commit -qam ticks";
    for (method, flags, list) in
        [("merge", "", LIST.to_owned()), ("rebase", "--write-back", LIST.replace("[ ]", "[x]"))]
    {
        let w = listed(ticks, &format!("land.method: {method}"));
        w.assert_clean(&w.cmd(&format!("fleet run TODO.md --mux headless {flags}")).json());
        assert_eq!((w.sh("cat TODO.md").as_str(), w.turns("developer")), (list.trim_end(), 3));
    }
    let w = listed(
        &format!("{ticks}; legion task submit $LEGION_TASK --summary ticked 2>$HOME/said && exit"),
        "",
    );
    w.assert_clean(&w.cmd("fleet run TODO.md --mux headless").json());
    assert!(w.sh("cat ../said").contains("nothing has been changed"));
}

#[test]
fn the_list_and_its_items_do_not_go_without_an_accepted_flag() {
    for edit in ["git rm -qf --ignore-unmatch TODO.md", "grep -v Three $HOME/shop/TODO.md >TODO.md"] {
        let w = listed(edit, "");
        assert!(
            w.cmd("fleet run TODO.md --mux headless").fails(3, "needs-council").contains("items-dropped")
        );
        assert_eq!(w.sh("cat TODO.md"), LIST.trim_end());
    }
    let w = World::planned(&format!("git rm -q plan.yaml; {WORK}"), PASS, ONE);
    w.sh("mv ../plan.yaml .; git add -A; git commit -qm plan");
    assert!(w.cmd("fleet run plan.yaml --mux headless").fails(3, "needs-council").contains("items-dropped"));
}
