//! Governed runs, with scripts in all four roles.

mod course;
mod ledger;
mod postures;

use serde_json::Value;

use crate::runs::{PASS, WORK};
use crate::support::{Cmd, World, text, write};

/// Ties the task's one criterion to a receipt.
const TEST: &str = r#"r=$(legion verify --format json -- test -e "$LEGION_TASK" | sed -n 's/.*"id": "\(.*\)".*/\1/p')
legion task review "$LEGION_TASK" --verdict pass --trace "1=$r""#;
const ACCEPT: &str = "legion gov rule --verdict accept --evidence 'I ran it'";
const ROLES: &str = "roles:
  developer: {command: developer, count: 2}
  reviewer: {command: reviewer}
  tester: {command: tester}
  inspector: {command: inspector}";
const ONE: &str = "tasks: [{id: T1, title: First, criteria: It is there}]";
const PHASES: &str = "tasks:
- {id: T1, title: First, criteria: It is there}
- {id: T2, title: Second, criteria: It is there}
- {id: T3, title: Third, criteria: It is there, depends_on: T1}";

/// Rejects the task with one error, which is like no earlier one.
const REJECT: &str = r#"echo "{finding: '$(od -An -tx1 -N24 /dev/urandom | tr -d ' \n')', severity: error, origin: code, evidence: {at: $LEGION_TASK}}" |
legion task review "$LEGION_TASK" --verdict block --findings -"#;

/// Runs `first` on the first `times` turns of this role at `task`, and otherwise `then`.
fn at_first(task: &str, times: usize, first: &str, then: &str) -> String {
    let turns = format!(r#"$(grep -c "^$LEGION_ROLE {task}$" "$HOME/turns")"#);
    format!("if [ \"$LEGION_TASK\" = {task} ] && [ {turns} -le {times} ]; then\n{first}\nelse\n{then}\nfi")
}

impl World {
    /// A world with a governed plan, in which every role does its job at once.
    fn governed(rest: &str) -> Self {
        let w = Self::new();
        for (role, script) in
            [("developer", WORK), ("reviewer", PASS), ("tester", TEST), ("inspector", ACCEPT)]
        {
            w.role(
                role,
                &format!("cp \"$LEGION_BRIEF\" \"$HOME/brief-$LEGION_ROLE-$LEGION_TASK\"\n{script}"),
            );
        }
        w.replan(rest);
        w
    }

    fn replan(&self, rest: &str) {
        let checks = "checks: ['! { test -e left && test -e right; }']";
        write(
            &self.home.join("plan.yaml"),
            format!("mission: Ship it\ngoverned: true\n{checks}\n{ROLES}\n{rest}\n"),
        );
    }

    fn gov(&self, line: &str) -> Cmd {
        self.cmd(&format!("legion gov {line}"))
    }

    fn starting(&self) -> Cmd {
        self.gov("start --plan ../plan.yaml --mux headless")
    }

    /// Each scored seat's confirmed GT and escrow.
    fn gt(&self) -> String {
        let line = |each: &Value| format!("{} {}+{}", text(&each["seat"]), each["confirmed"], each["escrow"]);
        self.gov("status").json()["gt"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join(", ")
    }
}
