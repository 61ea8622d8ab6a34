//! What a reviewer is given and can say, and what is handed on.

use serde_json::json;

use super::{ONE, SUBMIT};
use crate::runs::PASS;
use crate::support::{World, column, write};

#[test]
fn findings_are_given_in_flags_and_can_cite_a_deleted_line() {
    let w = World::by_hand("");
    w.hand_in("git rm -q readme; echo 55 >sum; echo '{\"dependencies\": {}}' >package.json");
    for (flags, why) in [
        ("--origin spec", "it cites no evidence"),
        ("--at sum:9", "nothing at sum:9"),
        ("--deleted check.sh:1", "deleted nothing at check.sh:1"),
        ("--flag 2", "has no flag 2"),
    ] {
        let refused = w.judging(&format!("--verdict pass --finding Wrong --severity error {flags}"));
        assert!(refused.fails(3, "error-needs-evidence").contains(why), "{flags}");
    }
    let review = w.judging(
        "--verdict block --unmet 1 --finding \"It's: [gone]\" --deleted sum:1 --avoid Haste \
         --finding 'No readme' --severity Warning --at readme:1 --finding '-5 packages' --flag 1 --origin defer",
    );
    let findings = review.json()["findings"].clone();
    assert_eq!(column(&findings, "finding"), ["It's: [gone]", "No readme", "-5 packages"]);
    assert_eq!(column(&findings, "severity"), ["error", "warning", "error"]);
    assert_eq!(column(&findings, "origin"), ["code", "code", "defer"]);
    assert_eq!(json!([0, 1].map(|each| &findings[each]["evidence"]["excerpt"])), json!(["5", "shop"]));
}

#[test]
fn a_brief_has_the_change_for_its_reviewer_and_the_handoffs_for_a_dependent() {
    let tasks = "tasks: [{id: T1, title: First, touches: src}, {id: T2, title: Second, depends_on: T1}]";
    let w = World::tested(&format!("printf 'a\\nb\\n' >$LEGION_TASK; {SUBMIT}"), PASS, tasks);
    w.assert_clean(&w.running("").json());
    let brief = w.noted("review-T1");
    for wanted in [
        "1 file changed, +2 -0",
        "T1 | +2 -0",
        "Flag 1, outside-touches",
        "1. Criteria",
        "2. Faults",
        "3. What was left out",
    ] {
        assert!(brief.contains(wanted), "{wanted}\n{brief}");
    }
    let command = brief.lines().find_map(|line| line.strip_prefix("The full diff: ")).unwrap();
    assert!(w.sh(command).ends_with("+a\n+b"));
    assert!(w.noted("brief-T2").contains("whose developer wrote:\n│ did T1"), "{}", w.noted("brief-T2"));
}

#[test]
fn a_lost_race_costs_no_loop_and_every_handoff_is_kept() {
    let w = World::by_hand("");
    w.sh("git worktree add -q --detach ../other; git checkout -qb work");
    for round in [1, 2] {
        w.hand_in(&format!("git merge -q -X theirs main; sed -i '1s/$/ ours {round}/' readme"));
        w.judging("--verdict pass").ok();
        w.sh(&format!(
            "cd ../other; sed -i '1s/$/ theirs {round}/' readme; git commit -qam theirs; git branch -f main"
        ));
        w.cmd("fleet land --into main").fails(3, "held");
        assert_eq!(json!([w.shown("T1")["status"], w.shown("T1")["loops"]]), json!(["in_progress", 0]));
    }
    w.hand_in(&format!("touch long{}", "\n: more".repeat(30) + "\n: the very end"));
    w.cmd("legion team audit").ok();
    w.cmd("legion team dissolve --force --reason Enough").ok();
    assert!(
        ["ours 1", "ours 2", "the very end"].iter().all(|said| w.envelope().contains(said)),
        "{}",
        w.envelope()
    );
}

#[test]
fn a_receipt_that_cannot_fail_traces_nothing() {
    let w = World::tested(&format!("touch work; {SUBMIT}"), PASS, ONE);
    w.role(
        "tester",
        r#"for command in true 'test -e work'; do
            receipt=$(legion verify --format json -- "$command" | sed -n 's/.*"id": "\(.*\)".*/\1/p')
            legion task review T1 --verdict pass --trace 1=$receipt 2>>$HOME/refused
        done"#,
    );
    let roles =
        ["developer", "reviewer", "tester", "inspector"].map(|role| format!("{role}: {{command: {role}}}"));
    let plan = "governed: true\nchecks: sh check.sh\ntasks: [{id: T1, title: First, criteria: It works}]";
    write(&w.home.join("plan.yaml"), format!("{plan}\nroles: {{{}}}", roles.join(", ")));
    w.assert_clean(&w.running("").json());
    assert!(w.noted("refused").contains("is of `true`, which cannot fail"));
    assert_eq!(column(&w.shown("T1")["trace"], "command"), ["test -e work"]);
    assert!(w.envelope().contains("Criterion 1: `test -e work` passed"));
}
