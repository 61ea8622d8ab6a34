//! Caps on money, tokens and time.

use serde_json::json;

use super::{ONE, PASS, WORK, tasks};
use crate::support::{World, fixture, write};

/// A world whose developers are ACP agents that play these steps in their one turn.
fn with_agents(steps: serde_json::Value, rest: &str) -> World {
    let w = World::planned("", PASS, rest);
    write(&w.home.join("agent.json"), json!([steps]).to_string());
    w.role("developer", &format!("exec python3 {} $HOME/agent.json", fixture("acp_agent.py").display()));
    w.cast("developer", "acp: developer, allow: execute");
    w
}

fn costing_a_dollar(rest: &str) -> World {
    with_agents(json!([{"run": WORK}, {"tokens": [90, 10], "cost": 1}]), rest)
}

#[test]
fn a_run_overshoots_by_the_turns_in_flight_and_approving_grants_the_same_again() {
    let w = costing_a_dollar(&tasks(5));
    let said = w.running("--budget-usd 1.5 --max 1").fails(3, "needs-council");
    assert!(said.contains("budget of $1.50 is spent: $2.00 were used"), "{said}");
    assert_eq!((w.turns("developer"), w.sh("ls | xargs").as_str()), (2, "T1 T2 readme"));
    w.running("--resume").fails(3, "needs-council");
    w.answer("--approve");
    w.running("--resume").fails(3, "needs-council");
    assert_eq!(w.turns("developer"), 4);
    w.assert_clean(&w.running("--resume --budget-usd 10").json());
}

#[test]
fn a_budget_that_the_last_turn_passes_asks_nothing() {
    let w = costing_a_dollar(&format!("{}\nbudget: {{tokens: 150}}", tasks(2)));
    w.assert_clean(&w.running("").json());
}

#[test]
fn a_task_out_of_time_is_stopped_with_its_work_kept_and_the_others_go_on() {
    let slow = "[ $LEGION_TASK = T2 -o -e half ] || { touch half $HOME/at-work; sleep 600; }";
    let plan = "tasks: [{id: T1, title: A, budget: {time: 10m}}, {id: T2, title: B}]";
    let w = World::planned(&format!("{slow}\n{WORK}"), PASS, plan);
    w.start_ships();
    w.await_file("at-work");
    w.skip_minutes(11);
    assert!(w.running("--resume").fails(3, "needs-council").contains("T1's budget of 10m is spent"));
    assert_eq!(w.sh("ls | xargs"), "T2 readme");
    w.assert_uncharged();
    w.answer("--deny");
    assert_eq!(w.running("--resume").json()["deferred"][0], "T1");
    assert_eq!(
        w.sh(
            "git ls-tree --name-only $(git for-each-ref --format '%(refname)' refs/legion/recovery) | xargs"
        ),
        "half readme"
    );
}

#[test]
fn money_cannot_cap_what_has_no_price() {
    let w = World::planned(WORK, PASS, ONE);
    w.cast("developer", "harness: codex, command: developer");
    assert!(w.running("--budget-usd 5").fails(3, "no-price").contains("prices"));
    w.cmd("legion config set prices.codex '{input: 1, output: 2}'").ok();
    w.running("--budget-usd 5 --dry-run").ok();

    let w = with_agents(json!([{"run": WORK}]), &format!("{}\nbudget: {{usd: $5}}", tasks(2)));
    assert!(w.running("--max 1").fails(3, "needs-council").contains("reports no cost"));
    assert_eq!(w.turns("developer"), 1);
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
}
