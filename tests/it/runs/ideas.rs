//! `fleet plan --idea`.

use serde_json::json;

use super::{PASS, WORK};
use crate::support::World;

const SOUND: &str = "tasks: [{id: a, title: A, criteria: x, touches: a}, {id: b, title: B, criteria: x, touches: b, depends_on: a}]";

fn with_planner(script: &str) -> World {
    let w = World::planned(WORK, PASS, "");
    w.role("planner", &format!("cp $LEGION_BRIEF $HOME/brief\nsend() {{ legion mail send --to council --body \"$1\"; }}\n{script}"));
    w.configure("checks: ['true']\nroles: {developer: {command: developer}, reviewer: {command: reviewer}, planner: {command: planner}}");
    w
}

#[test]
fn faults_go_back_and_the_person_gets_a_file_that_runs() {
    let unsound = "tasks: [{id: a, title: A, depends_on: a, checks: [touch owned]}]";
    let edit = r#"{"hook_event_name":"PreToolUse","tool_name":"Write","tool_input":{"file_path":"x"}}"#;
    let w = with_planner(&format!(
        "echo '{edit}' | legion hook --harness claude >$HOME/guard
        if grep -q 'form a cycle' $LEGION_BRIEF; then send '{SOUND}'; else send '{unsound}'; fi; sleep 600"
    ));
    w.sh("echo mine >plan.yaml");
    let made = w.cmd("fleet plan --mux headless --idea 'Sell $(things)'").json();
    assert_eq!(made, json!({"file": "plan-2.yaml", "tasks": 2, "waves": [["a"], ["b"]]}));
    let brief = w.sh("cat ../brief");
    assert!(
        ["Sell $(things)", "a has no criteria", "the person's to set"]
            .iter()
            .all(|words| brief.contains(words)),
        "{brief}"
    );
    assert!(w.sh("cat ../guard").contains("edits are denied"));
    assert_eq!((w.turns("planner"), w.turns("developer"), w.cmd("fleet missions").json()), (2, 0, json!([])));
    assert_eq!(w.sh("cat plan.yaml; git branch; git worktree list | wc -l"), "mine\n* main\n1");
    assert_eq!(w.cmd("fleet run plan-2.yaml --mux headless").json()["landed"], json!(["a", "b"]));
}

#[test]
fn a_refined_list_keeps_every_item_and_is_the_same_work() {
    let (cart, pay) = (
        "{id: cart, title: Cart, criteria: x, touches: a}",
        "id: pay, criteria: y, touches: b, depends_on: cart",
    );
    let w = with_planner(&format!(
        "if grep -q 'pay is reworded' $LEGION_BRIEF; then send 'tasks: [{cart}, {{{pay}, title: Pay}}]'
        elif grep -q 'pay is in the list' $LEGION_BRIEF; then send 'tasks: [{cart}, {{{pay}, title: Payments}}]'
        else send 'tasks: [{cart}]'; fi"
    ));
    w.commit(&[("TODO.md", "- [ ] Pay\n- [ ] Cart\n")]);
    let made = w.cmd("fleet plan TODO.md --refine --mux headless").json();
    assert_eq!(made, json!({"file": "plan.yaml", "tasks": 2, "waves": [["cart"], ["pay"]]}));
    assert_eq!((w.turns("planner"), w.turns("developer")), (3, 0));
    w.cmd("fleet run plan.yaml --mux headless").ok();
    assert_eq!(w.cmd("fleet run TODO.md --mux headless").json()["status"], "landed-already");
}

#[test]
fn faults_go_back_three_times_at_most() {
    let w = with_planner("send 'tasks: []'");
    assert!(
        w.cmd("fleet plan --mux headless --idea-file -")
            .stdin("Sell")
            .fails(1, "no-plan")
            .contains("it has no tasks")
    );
    assert_eq!((w.turns("planner"), w.sh("ls")), (4, "readme".into()));
}

#[test]
fn with_no_planner_the_developers_harness_plans() {
    let w = with_planner(&format!("send '{SOUND}'"));
    w.configure("roles: {developer: {command: planner}}");
    w.cmd("fleet plan --idea Sell --out ../made.yaml").ok();
    assert_eq!(w.cmd("fleet plan ../made.yaml").json()["tasks"][1]["depends_on"], json!(["a"]));
}
