//! Teams, through the command line.

mod ending;
mod forming;
mod landing;
mod reviewing;
mod working;

use serde_json::Value;

use crate::support::{Cmd, World, column, text};

const PLAN: &str = "
mission: Ship it
checks: [test ! -e broken]
tasks:
  - {id: T1, title: First, criteria: [It works, It is fast]}
  - {id: T2, title: Second, depends_on: T1}
";

/// `boss` orchestrates `ada` and `bo`, who develop in their own worktrees, and `rev`.
struct Crew(World);

impl std::ops::Deref for Crew {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Crew {
    fn unformed() -> Self {
        let w = World::with_boss();
        w.register(&["rev", "outsider"]);
        for handle in ["ada", "bo"] {
            w.sh(&format!("git worktree add -q -b {handle} {}", w.worktree(handle).display()));
            w.cmd(&format!("legion unit register --handle {handle}")).by(handle).dir(w.worktree(handle)).ok();
        }
        Self(w)
    }

    fn new(plan: &str) -> Self {
        let crew = Self::unformed();
        crew.forming(plan).ok();
        crew
    }

    fn forming(&self, plan: &str) -> Cmd {
        self.by(
            "boss",
            "team form --plan - --member ada=developer --member bo=developer --member rev=reviewer",
        )
        .stdin(plan)
    }

    fn by(&self, who: &str, line: &str) -> Cmd {
        let command = self.cmd(&format!("legion {line}")).by(who);
        if self.worktree(who).exists() { command.dir(self.worktree(who)) } else { command }
    }

    fn commit(&self, who: &str, script: &str) {
        self.cmd("sh -ec")
            .arg(format!("{script}; git add -A; git commit -qm 'work of {who}'"))
            .dir(self.worktree(who))
            .ok();
    }

    /// Claims the task, commits something new, and submits it.
    fn submit(&self, who: &str, task: &str) {
        self.by(who, &format!("task claim {task}")).ok();
        self.commit(who, "echo more >>work");
        self.by(who, &format!("task submit {task} --summary 'did {task}'")).ok();
    }

    fn review(&self, task: &str, flags: &str, findings: &str) -> Cmd {
        self.by("rev", &format!("task review {task} --findings - {flags}")).stdin(findings)
    }

    fn complete(&self, who: &str, task: &str) {
        self.submit(who, task);
        self.pass(task);
    }

    fn pass(&self, task: &str) {
        self.review(task, "--verdict pass", "").ok();
        self.by("boss", &format!("task accept {task}")).ok();
    }

    fn task(&self, id: &str) -> Value {
        self.by("boss", &format!("task show {id}")).json()
    }

    fn state(&self, id: &str) -> String {
        text(&self.task(id)["status"])
    }

    fn kinds(&self, who: &str) -> Vec<String> {
        column(&self.by(who, "inbox --limit 0").json(), "kind")
    }
}

/// A finding with evidence in the pinned commit.
fn finding(what: &str, severity: &str, origin: &str) -> String {
    format!(
        "- {{finding: {what}, severity: {severity}, origin: {origin}, evidence: {{at: 'readme:1'}}, avoid: haste}}\n"
    )
}
