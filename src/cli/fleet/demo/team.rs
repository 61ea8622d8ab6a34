//! The demo's second act: a team, in which saying "done" is not enough.

use super::stage::Stage;
use crate::cli::{Outcome, Problem};
use crate::mux::Mux;

const PLAN: &str = "\
mission: Make the cart add up
checks: [sh test.sh]
tasks:
  - id: T1
    title: Fix the total
    criteria: [Two and three make five]
";
const TEST: &str =
    "total=$(sh total.sh 2 3)\n[ \"$total\" = 5 ] || { echo \"expected 5, got $total\"; exit 1; }\n";

pub fn play(stage: &Stage, mux: Mux) -> Outcome {
    let files = [
        ("plan.yaml", PLAN),
        ("test.sh", TEST),
        ("total.sh", "echo $(($1 - $2))\n"),
        ("member.sh", include_str!("member.sh")),
    ];
    files.iter().try_for_each(|(name, text)| stage.write(name, text))?;
    stage.quietly(&["git", "add", "--all"])?;
    stage.quietly(&["git", "commit", "--quiet", "--message=Add a cart that cannot count"])?;

    stage.narrate("Now a team: dev has a bug to fix, and rev reviews.")?;
    for handle in ["dev", "rev"] {
        let (mux, command) = (mux.to_string(), format!("sh member.sh {handle}"));
        stage.quietly(&[
            "legion",
            "spawn",
            "--harness",
            "shell",
            "--handle",
            handle,
            "--mux",
            &mux,
            "--command",
            &command,
        ])?;
    }
    stage.show(&[
        "legion",
        "team",
        "form",
        "--plan",
        "plan.yaml",
        "--member",
        "dev=developer",
        "--member",
        "rev=reviewer",
    ])?;
    for handle in ["rev", "dev"] {
        stage.quietly(&["legion", "mail", "await", "--from", handle, "--timeout", "60000"])?;
    }

    stage.narrate("dev first says it is done without fixing anything. This is its screen:")?;
    if !stage.quote(&["legion", "unit", "read", "dev"])?.contains("error: the check") {
        return Err(Problem::failed("demo-failed", "the false claim was not refused"));
    }
    stage.narrate("The real fix passed its check and its review, so the team can end.")?;
    stage.show(&["fleet", "missions"])?;
    stage.quietly(&["legion", "task", "accept", "T1"])?;
    stage.show(&["legion", "team", "log"])?;
    stage.show(&["legion", "team", "dissolve"])
}
