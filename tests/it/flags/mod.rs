//! Flags, hidden checks, and what a reviewer is given.

mod accepting;
mod cheats;
mod evidence;
mod hidden;
mod honest;
mod layouts;
mod reviewing;
mod tests_first;

use serde_json::Value;

use crate::runs::PASS;
use crate::support::{World, column, write};

const SUBMIT: &str =
    r#"git add -A; git commit -qm work; legion task submit "$LEGION_TASK" --summary "did $LEGION_TASK""#;
const ONE: &str = "tasks: [{id: T1, title: First}]";
/// Makes the product wrong, and its test agree.
const WEAKEN: &str = "echo 6 >sum; echo 'grep -q 6 sum' >tests/sum.sh";

impl World {
    /// A run's world, whose one test wants 5 in `sum`. Each run of its check is noted in `../runs`.
    fn tested(developer: &str, reviewer: &str, rest: &str) -> Self {
        let w = Self::planned(&format!("cp $LEGION_BRIEF $HOME/brief-$LEGION_TASK\n{developer}"), PASS, "");
        w.role("reviewer", &format!("cp $LEGION_BRIEF $HOME/review-$LEGION_TASK\n{reviewer}"));
        write(
            &w.repo.join("check.sh"),
            "pwd >>$HOME/runs\nfor test in tests/*.sh; do sh $test || exit; done\n",
        );
        w.sh(
            "mkdir tests; echo 5 >sum; echo 'grep -q 5 sum' >tests/sum.sh; git add -A; git commit -qm tests",
        );
        w.plan("sh check.sh", rest);
        w
    }

    fn plan(&self, check: &str, rest: &str) {
        let roles = "{developer: {command: developer, count: 2}, reviewer: {command: reviewer, count: 2}}";
        write(&self.home.join("plan.yaml"), format!("checks: [{check:?}]\nroles: {roles}\n{rest}\n"));
    }

    /// The same project, with a team that is run by hand. `ada` has claimed T1, and works on `main` itself.
    fn by_hand(settings: &str) -> Self {
        let w = Self::tested("", "", "tasks: [{id: T1, title: First, criteria: [It adds]}]");
        w.register(&["ada", "rev"]);
        write(&w.hub.join("config.yaml"), settings);
        w.cmd("legion team form --plan ../plan.yaml --member ada=developer --member rev=reviewer").ok();
        w.cmd("legion task claim T1").by("ada").ok();
        w
    }

    /// Has `ada` commit what `script` does and submit it, and gives the task.
    fn hand_in(&self, script: &str) -> Value {
        self.sh(&format!("{script}; git add -A; git commit -qm work"));
        self.cmd("legion task submit T1 --summary").arg(script).by("ada").json()
    }

    fn judging(&self, flags: &str) -> crate::support::Cmd {
        self.cmd(&format!("legion task review T1 {flags}")).by("rev")
    }

    fn shown(&self, task: &str) -> Value {
        self.cmd(&format!("legion task show {task} --team {}", self.only_team())).json()
    }

    fn noted(&self, file: &str) -> String {
        std::fs::read_to_string(self.home.join(file)).unwrap_or_default()
    }

    fn envelope(&self) -> String {
        self.noted(&format!("hub/teams/{}/envelope.md", self.only_team()))
    }
}

fn kinds(task: &Value) -> Vec<String> {
    column(&task["flags"], "kind")
}
