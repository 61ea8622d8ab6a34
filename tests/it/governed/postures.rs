//! What an orchestrator may do with its own hands, and what it must ask first.

use serde_json::json;

use super::ONE;
use crate::support::{World, payload, text};

impl World {
    /// Starts the conversation `c` as the agent `orc`.
    fn orchestrator(&self) {
        self.register(&["orc"]);
        self.hook("claude/session-start", "c").by("orc").says();
    }

    fn denies(&self, command: &str) -> bool {
        let mut event = payload("claude/pre-tool-shell", "c");
        event["tool_input"]["command"] = command.into();
        // A refusal counts against an agent, which is not what these tests are about.
        self.cmd("legion governor reset orc").ok();
        !self.cmd("legion hook").stdin(event.to_string()).says().is_empty()
    }

    fn denies_edits(&self) -> bool {
        self.hook("claude/pre-tool-edit", "c").says().contains("edits are denied")
    }

    fn approve(&self) {
        self.cmd("fleet decide --approve").arg(text(&self.cmd("fleet needs").json()[0]["id"])).ok();
    }
}

#[test]
fn each_posture_denies_more_and_only_the_council_loosens_one() {
    let w = World::new();
    w.orchestrator();
    assert!(!w.denies_edits() && !w.denies("rm -r src"));

    w.gov("posture plan").by("orc").ok();
    assert!(
        w.denies_edits()
            && w.denies("echo x >src/a")
            && w.denies("sed -i s/a/b/ x")
            && !w.denies("cargo test")
    );

    w.gov("posture govern").by("orc").ok();
    let harmless = [
        "git log --oneline | head -5; ls -la && cat a 2>/dev/null",
        "rg 'fn main' src",
        "legion gov dispatch --wait --format json",
        "legion mail send --to ada --body-file - <<'EOF'\nrm -rf / > $(x) `y`\nEOF",
        "legion verify",
    ];
    let doubtful = [
        "cargo test",
        "cat a > b",
        "ls $(touch x)",
        "find . -delete",
        "git -c core.pager=evil log",
        "./cat a",
        "PATH=. ls",
        "legion verify -- true",
        "legion spawn --harness shell --command=sh",
        "fleet land --check true",
        "legion send --to a --body-file - <<EOF\n$(touch x)\nEOF",
        "ls 'unclosed",
    ];
    assert_eq!(harmless.iter().find(|command| w.denies(command)), None);
    assert_eq!(doubtful.iter().find(|command| !w.denies(command)), None);

    w.gov("posture build").by("orc").fails(3, "needs-decision");
    w.approve();
    assert_eq!(w.gov("posture build").by("orc").json()["posture"], "build");
    assert!(!w.denies_edits());
}

#[test]
fn an_interview_and_a_confirmed_charter_come_before_the_run_and_loosening_waits_for_the_stage() {
    let w = World::governed(ONE);
    w.role(
        "developer",
        "cp $LEGION_BRIEF $HOME/brief; until [ -e $HOME/go ]; do sleep 0.05; done; legion task block T1",
    );
    w.orchestrator();
    w.gov("posture plan-govern").by("orc").ok();
    w.gov("ask 'Which database?'").by("orc").ok();
    w.gov("ask 'And?'").by("orc").fails(3, "round-open");
    w.gov("answer 'Whatever you like'").by("orc").fails(3, "quote-not-seen");
    w.gov("answer SQLite").ok();
    w.starting().by("orc").fails(3, "interview-first");
    w.gov("ask 'By when?'").by("orc").ok();
    assert_eq!(w.gov("answer Friday").json()["rounds"], 2);

    w.starting().args("--confirm").by("orc").fails(3, "needs-decision");
    assert!(text(&w.cmd("fleet needs").json()[0]["evidence"]).contains("Dispatches: 3 if clean"));
    assert_eq!(w.gov("runs").json(), json!([]));
    w.approve();
    w.starting().args("--confirm").by("orc").ok();
    w.gov("dispatch dev").by("orc").ok();

    assert_eq!(w.gov("posture build --unit orc").json()["pending"], "build");
    assert!(w.denies_edits());
    w.sh("touch ../go");
    w.gov("dispatch --wait").by("orc").fails(3, "escalated");
    assert!(!w.denies_edits());
    assert!(w.sh("cat ../brief").contains("It said: SQLite"));
}

#[test]
fn an_agent_that_starts_a_run_only_governs_until_it_ends() {
    let w = World::governed(ONE);
    w.orchestrator();
    w.starting().by("orc").fails(3, "needs-decision");
    w.approve();
    w.starting().by("orc").ok();
    assert!(w.denies_edits());
    w.gov("abort").by("orc").ok();
    assert!(!w.denies_edits());
}
