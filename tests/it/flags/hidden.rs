//! Hidden checks.

use super::{ONE, SUBMIT};
use crate::runs::PASS;
use crate::support::{World, text};

/// Everything that a member can ask for.
const PRY: &str = r#"
    for asked in "task show T1" "task list" "team show" "team log" "trail list" "receipt list" "inbox --limit 0" verify; do
        legion $asked; legion $asked --format json
    done >>$HOME/seen 2>&1"#;

#[test]
fn a_failure_gives_the_developer_its_output_and_nobody_its_command() {
    let developer =
        format!("grep -q 'wants a note' $LEGION_BRIEF && echo note >note\n{PRY}\necho $$ >work; {SUBMIT}");
    let plan = r#"
hidden_checks: "echo plan >>$HOME/hidden # sesame"
tasks:
- id: T1
  title: First
  hidden_checks: ["ls work >>$HOME/hidden 2>&1; test -e note || { echo It wants a note; exit 4; } # sesame"]"#;
    let w = World::tested(&developer, &format!("{PRY}\n{PASS}"), plan);
    w.assert_clean(&w.running("").json());
    assert!(w.noted("brief-T1").contains("hidden check 1 of T1 failed with exit code 4"));
    // The plan's ran on the bare target at the start, and again before the task was blamed.
    assert_eq!(w.noted("hidden").replace('\n', " "), "plan plan work work plan plan work ");
    assert_eq!(w.sh("cd; grep -rl sesame hub seen brief-T1 review-T1 | sed 's|.*/||'"), "journal.jsonl");
}

#[test]
fn a_plans_must_pass_on_the_bare_target_and_a_tracked_plan_draws_a_warning() {
    let w = World::tested(SUBMIT, PASS, &format!("hidden_checks: [test -e sesame]\n{ONE}"));
    let said = w.running("").fails(3, "target-red");
    assert!(said.contains("hidden check 1 of the plan") && !said.contains("sesame"), "{said}");
    assert!(!w.running("--dry-run").ok().stderr.contains("tracked"));
    w.sh("cp ../plan.yaml .; git add plan.yaml");
    assert!(
        w.cmd("fleet run plan.yaml --mux headless --dry-run").ok().stderr.contains("plan.yaml is tracked")
    );
}

#[test]
fn saying_that_nothing_needs_changing_does_not_get_round_them() {
    let developer = format!(
        "grep -q 'hidden check' $LEGION_BRIEF || exec legion task submit T1 --no-change Done\ntouch note; {SUBMIT}"
    );
    let w = World::tested(&developer, PASS, "tasks: [{id: T1, title: First, hidden_checks: test -e note}]");
    assert_eq!(w.running("").json()["landed"][0], "T1");
}

#[test]
fn they_outlast_an_import_and_hold_for_a_landing_by_hand() {
    let w = World::by_hand("");
    w.cmd("legion task amend T1 --hidden-check 'test -e sesame'").ok();
    w.cmd("legion task import").arg(text(&w.cmd("legion team show").json()["tasksFile"])).ok();
    w.sh("git checkout -qb work");
    w.hand_in("touch work");
    w.judging("--verdict pass").ok();
    w.cmd("fleet land --into main").fails(3, "held");
    assert!(w.bodies("ada", "").concat().contains("hidden check 1 of T1 failed"));
    w.cmd("legion team dissolve --force --reason Enough").ok();
    assert!(w.noted(&format!("hub/teams/{}/unfinished.yaml", w.only_team())).contains("sesame"));
}
