//! `fleet run`, with scripts for agents.

mod night;
mod plans;

use serde_json::Value;

use crate::support::{Cmd, World, column, text, write};

/// Commits a file named after the task, and submits it.
pub const WORK: &str = r#"echo "$$" >>"$LEGION_TASK"; git add -A; git commit -qm work; legion task submit "$LEGION_TASK" --summary "did $$""#;
pub const PASS: &str = r#"legion task review "$LEGION_TASK" --verdict pass"#;
const ONE: &str = "tasks: [{id: T1, title: First}]";
const CHAIN: &str =
    "tasks: [{id: T1, title: First}, {id: T2, title: Second, depends_on: T1}, {id: T3, title: Third}]";

impl World {
    /// A world with a plan, whose roles run these scripts. Each turn is noted in `../turns`.
    pub fn planned(developer: &str, reviewer: &str, rest: &str) -> Self {
        let w = Self::new();
        w.role("developer", developer);
        w.role("reviewer", reviewer);
        let roles = "roles: {developer: {command: developer, count: 2}, reviewer: {command: reviewer}}";
        write(
            &w.home.join("plan.yaml"),
            format!("mission: Ship it\nchecks: [test ! -e broken]\n{roles}\n{rest}\n"),
        );
        w
    }

    pub fn role(&self, role: &str, script: &str) {
        self.stand_in(role, &format!("echo \"$LEGION_ROLE $LEGION_TASK\" >>$HOME/turns\n{script}"));
    }

    pub fn running(&self, flags: &str) -> Cmd {
        self.cmd(&format!("fleet run ../plan.yaml --mux headless {flags}"))
    }

    /// How many turns began with these words.
    pub fn turns(&self, words: &str) -> usize {
        let all = std::fs::read_to_string(self.home.join("turns")).unwrap_or_default();
        all.lines().filter(|line| line.starts_with(words)).count()
    }

    pub fn only_team(&self) -> String {
        text(&self.cmd("legion team list").json()[0]["id"])
    }

    pub fn team_log(&self) -> String {
        column(&self.cmd("legion team log").arg(self.only_team()).json(), "event").join("\n")
    }

    /// Asserts that the run ended cleanly, by the rules, and left no ship or worktree.
    #[track_caller]
    pub fn assert_clean(&self, result: &Value) {
        assert_eq!(result["status"], "dissolved", "{result}");
        self.cmd("legion envelope check").arg(text(&result["envelope"])).ok();
        self.cmd("legion team audit").arg(text(&result["team"])).ok();
        assert_eq!(self.cmd("fleet missions").json(), serde_json::json!([]));
        assert_eq!(self.sh("git worktree list | wc -l; git status --short"), "1");
    }
}
