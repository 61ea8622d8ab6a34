//! The brief of one turn: all that a ship with no other context needs in order to finish.

use crate::base::text::{clip, quoted};
use crate::team::{Commission, Duty, Posting, Task, Team, card};

const FINDINGS: &str = r#"- finding: What is wrong, in a sentence
  severity: error             # error | warning | suggestion
  origin: code                # code; spec if the task is at fault; intent if only the Council can say; defer
  evidence: {at: "path/to/file:10-14"}   # or {receipt: ID}, from `legion verify -- CMD`
  avoid: What to do differently"#;

pub fn write(team: &Team, commission: &Commission, task: &Task, posting: &Posting) -> String {
    let (id, target) = (task.id(), quoted(&commission.target));
    let heading = format!(
        "# {} {id}: {}\n\nYou are {} of team {}, on turn {} of this duty. The mission: {}",
        if posting.duty == Duty::Develop { "Do" } else { "Review" },
        clip(&task.spec.title, 200),
        posting.seat,
        team.id(),
        posting.turn,
        clip(&team.charter.mission, 2000),
    );
    let troubles = card::troubles(team, task);
    let history = (!troubles.is_empty()).then(|| format!("## So far\n\n{}", troubles.join("\n\n")));
    let finish = match posting.duty {
        Duty::Develop => develop(task, &target),
        Duty::Review if id.is_final() => {
            review(team, task, &format!("git diff {}..HEAD", commission.start.short()))
        }
        Duty::Review => review(team, task, &format!("git diff {target}...HEAD")),
    };
    let parts = [heading, format!("## The task\n\n{}", card::brief(team, task))]
        .into_iter()
        .chain(history)
        .chain([finish]);
    let mut brief = parts.collect::<Vec<_>>().join("\n\n") + "\n";
    brief.truncate(brief.floor_char_boundary(crate::base::MAX_BODY));
    brief
}

fn develop(task: &Task, target: &str) -> String {
    let id = task.id();
    let merge = task.held.as_ref().map(|_| format!("Your work was held when it was merged with {target}. Start with `git merge {target}`, and fix what then fails.\n\n"));
    format!(
        "## To finish\n\n{}Work only in this worktree, and on this task. Do not merge into {target} or push: the dispatcher lands what passes review.\n\n    \
         git add -A && git commit -m \"what changed\"\n    legion task submit {id} --summary \"what you did, for the reviewer\"\n\n\
         Submitting runs the checks, and is refused until they pass on a clean worktree. Once it succeeds you are done, so stop.\n\
         If the task cannot be done, say why instead:\n\n    legion task block {id} --reason \"what stands in the way\"",
        merge.unwrap_or_default()
    )
}

fn review(team: &Team, task: &Task, diff: &str) -> String {
    let id = task.id();
    format!(
        "## The work\n\n{}\n\n## To finish\n\nThis worktree holds that work; `{diff}` shows it. Judge it against each criterion and contract, and change nothing.\n\
         If it holds up:\n\n    legion task review {id} --verdict pass\n\nIf not, give an error for each criterion that is unmet, and its number with --unmet N:\n\n\
         legion task review {id} --verdict block --findings - <<'EOF'\n{FINDINGS}\nEOF\n\n\
         A finding whose evidence cannot be found counts for nothing. Once the command succeeds you are done, so stop.",
        card::work(team, task),
    )
}
