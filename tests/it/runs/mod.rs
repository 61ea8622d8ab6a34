//! `fleet run`, with scripts for agents.

mod budgets;
mod collecting;
mod collisions;
mod controls;
mod everyday;
mod fallback;
mod feedback;
mod fresh;
mod github;
mod hosts;
mod ideas;
mod kept_checks;
mod layouts;
mod long_checks;
mod lost_work;
mod machine;
mod methods;
mod mixed;
mod moves;
mod night;
mod nightly;
mod plans;
mod pulls;
mod reports;
mod reruns;
mod seat;
mod secrets;
mod shared_git;
mod sources;
mod stacks;
mod steering;
mod target;
mod ten_nights;
mod tooling;
mod transcripts;
mod warm;

use serde_json::Value;

use crate::support::{Cmd, World, column, text, write};

/// Commits a file named after the task, and submits it.
pub const WORK: &str = r#"echo "$$" >>"$LEGION_TASK"; git add -A; git commit -qm work; legion task submit "$LEGION_TASK" --summary "did $$""#;
pub const PASS: &str = r#"legion task review "$LEGION_TASK" --verdict pass"#;
/// Sends a task back.
const BLOCK: &str = "echo '{finding: Not so, severity: error, origin: code, evidence: {at: readme}}' |
    legion task review $LEGION_TASK --verdict block --findings -";
const ONE: &str = "tasks: [{id: T1, title: First}]";
const CHAIN: &str =
    "tasks: [{id: T1, title: First}, {id: T2, title: Second, depends_on: T1}, {id: T3, title: Third}]";

/// Tasks T1, T2 and so on, with no dependencies.
fn tasks(count: usize) -> String {
    format!(
        "tasks: [{}]",
        (1..=count).map(|n| format!("{{id: T{n}, title: Task {n}}}, ")).collect::<String>()
    )
}

/// A script that does, on each turn of a task, what its case of `cases` says: `T1,2` is the second turn of T1.
pub fn by_turn(cases: &str) -> String {
    format!("case $LEGION_TASK,$(grep -c \"^$LEGION_ROLE $LEGION_TASK$\" $HOME/turns) in\n{cases}\nesac")
}

/// A script that waits until `condition` holds.
pub fn wait_until(condition: &str) -> String {
    format!("until {condition}; do sleep 0.05; done")
}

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

    /// Starts the plan's first ships, and leaves no dispatcher running. Returns the team.
    pub fn start_ships(&self) -> String {
        let team = text(&self.cmd("legion team form --plan ../plan.yaml").json()["id"]);
        self.cmd("fleet tick --mux headless").ok();
        team
    }

    /// Writes the repository's settings, and leaves them uncommitted and out of `git status`.
    pub fn configure(&self, settings: &str) {
        write(&self.repo.join(".legion.yaml"), format!("run.backoff: 10ms\n{settings}\n"));
        self.sh("echo .legion.yaml >>$(git rev-parse --git-path info/exclude)");
    }

    /// Has the plan's `role` run as `crew` says.
    pub fn cast(&self, role: &str, crew: &str) {
        let file = self.home.join("plan.yaml");
        write(&file, std::fs::read_to_string(&file).unwrap().replace(&format!("command: {role}"), crew));
    }

    /// Installs one of git's hooks.
    pub fn git_hook(&self, name: &str, script: &str) {
        self.stand_in(name, script);
        self.sh(&format!("mv $HOME/bin/{name} .git/hooks"));
    }

    /// Answers the only question that there is.
    #[track_caller]
    pub fn answer(&self, flags: &str) {
        let needs = self.cmd("fleet needs").json();
        assert_eq!(needs.as_array().unwrap().len(), 1, "{needs}");
        self.cmd(&format!("fleet decide {flags}")).arg(text(&needs[0]["id"])).ok();
    }

    /// Asserts that no task has been sent back or stopped.
    #[track_caller]
    pub fn assert_uncharged(&self) {
        let tasks = self.cmd("legion task list --team").arg(self.only_team()).json();
        let is_charged =
            |task: &Value| task["loops"] != 0 || ["blocked", "locked"].contains(&&*text(&task["status"]));
        assert!(!tasks.as_array().unwrap().iter().any(is_charged), "{}", self.team_log());
    }

    /// How many turns began with these words.
    pub fn turns(&self, words: &str) -> usize {
        let all = std::fs::read_to_string(self.home.join("turns")).unwrap_or_default();
        all.lines().filter(|line| line.starts_with(words)).count()
    }

    /// What the report says has become of each task.
    pub fn outcomes(&self) -> Vec<String> {
        column(&self.cmd("fleet report").json()["tasks"], "outcome")
    }

    /// Writes and commits these files.
    pub fn commit(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            write(&self.repo.join(name), text);
        }
        self.sh("git add -A; git commit -qm files");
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
