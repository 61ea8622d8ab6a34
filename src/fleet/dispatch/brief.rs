//! The brief of one turn: all that a ship with no other context needs in order to finish, and nothing
//! that its role may not see.

use crate::base::name::Word;
use crate::base::text::{clip, quoted, some};
use crate::harness::agent::Agent;
use crate::mail::fence::fenced;
use crate::team::gov::Run;
use crate::team::{Commission, Duty, Fault, Feedback, Posting, Role, Task, TaskId, Team, card, submitted};

const FINDINGS: &str = "\
Repeat --finding for each. Its evidence is --at FILE:LINE, --deleted FILE:LINE (as the target numbers it), --receipt ID \
or --flag N. It may also have --severity warning|suggestion, --origin spec|intent|defer and --avoid TEXT.";

/// What one runner leaves to the next, in the same worktree.
pub struct Inheritance {
    pub from: String,
    /// The subjects of its commits.
    pub commits: Vec<String>,
    pub uncommitted: Vec<String>,
}

/// The brief for this turn of `posting`, in Markdown.
pub fn write(
    team: &Team,
    commission: &Commission,
    task: &Task,
    posting: &Posting,
    inherited: &Option<Inheritance>,
) -> String {
    let (id, target, duty) = (task.id(), quoted(&commission.target_of(task.id())), posting.duty);
    let (verb, role) = match duty {
        Duty::Develop => ("Do", Role::Developer),
        Duty::Review => ("Review", Role::Reviewer),
        Duty::Test => ("Test", Role::Tester),
        Duty::Inspect => ("Inspect", Role::Inspector),
    };
    let heading = format!(
        "# {verb} {id}: {}\n\nYou are {} of team {}, on turn {} of this duty. The mission: {}",
        clip(&task.spec.title, 200),
        posting.seat,
        team.id(),
        posting.turn,
        clip(&team.charter.mission, 2000),
    );
    let range = if id.is_final() {
        format!("{}..HEAD", commission.start.short())
    } else {
        format!("{target}...HEAD")
    };
    let shown = format!("This worktree holds it, and `git diff {range}` shows it.");
    let (asked, history, work) = match duty {
        Duty::Develop => (
            card::brief(team, task),
            [card::troubles(team, task), submitted::flags(task)].concat(),
            String::new(),
        ),
        Duty::Test => (card::definition(team, task), Vec::from_iter(card::setback(posting)), shown),
        Duty::Review | Duty::Inspect => (
            card::brief(team, task),
            card::troubles(team, task),
            format!(
                "{}\n{}",
                submitted::work(team, task),
                if task.survey().is_some() { "This worktree holds that commit." } else { &shown }
            ),
        ),
    };
    let case = match (duty, &task.case) {
        (Duty::Inspect, Some(case)) => format!("A matter of {}:\n{}", case.matter, fenced(&case.claim)),
        _ => String::new(),
    };
    let sections = [
        ("The task", asked),
        ("The work", work),
        ("You take over", inherited.as_ref().map(|left| taking_over(left, &target)).unwrap_or_default()),
        ("So far", history.join("\n\n")),
        ("How to review", if duty == Duty::Review { submitted::PASSES.to_owned() } else { String::new() }),
        ("To rule on", case),
        (
            "Your role",
            Agent::built_in().find(|agent| agent.name == role.word()).unwrap_or_default().instructions,
        ),
        (
            "This is a governed run",
            team.run.as_ref().map(|run| governed(team, run, posting)).unwrap_or_default(),
        ),
        ("To finish", finish(team, task, duty, &target) + "\n\nOnce that succeeds you are done, so stop."),
    ];
    let sections = sections
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(name, text)| format!("## {name}\n\n{}", text.trim_end()));
    let mut brief = [heading].into_iter().chain(sections).collect::<Vec<_>>().join("\n\n") + "\n";
    brief.truncate(brief.floor_char_boundary(crate::base::MAX_BODY));
    brief
}

fn taking_over(Inheritance { from, commits, uncommitted }: &Inheritance, target: &str) -> String {
    let list =
        |items: &[String]| if items.is_empty() { "none".to_owned() } else { clip(&some(items, 20), 2000) };
    format!(
        "Another agent, `{}`, began this task in this worktree. Read what it left, and keep what is sound.\n\n\
         - Its commits, which `git diff {target}...HEAD` shows: {}\n- Uncommitted, which `git status` shows: {}",
        clip(from, 200),
        list(commits),
        list(uncommitted),
    )
}

fn governed(team: &Team, run: &Run, posting: &Posting) -> String {
    let balances = run
        .ledger
        .balances(team)
        .into_iter()
        .filter(|each| posting.duty == Duty::Inspect || each.holder.seat == posting.seat);
    let mut lines: Vec<String> = balances
        .map(|each| {
            format!(
                "{} has {} GT, and {} in escrow until its phase integrates.",
                each.holder.label(),
                each.confirmed,
                each.escrow
            )
        })
        .collect();
    lines.extend(card::succession(team, &posting.seat));
    lines.extend(run.terms.interview.iter().map(|(question, answer)| {
        format!("The Council was asked: {}\nIt said: {}", clip(question, 1000), clip(answer, 2000))
    }));
    if matches!(posting.duty, Duty::Review | Duty::Test) {
        lines.push(format!("The {} checklist, where it applies:", run.terms.profile));
        lines.extend(run.terms.profile.checklist().iter().map(|item| format!("- {item}")));
    }
    lines.join("\n")
}

fn finish(team: &Team, task: &Task, duty: Duty, target: &str) -> String {
    let id = task.id();
    let contract = if team.run.is_some() && !team.charter.contracts.is_empty() {
        " Add --contract N if it breaks that contract, and the inspector rules on it."
    } else {
        ""
    };
    let open = Vec::from_iter(
        task.open_flags().map(|raised| format!(" --accept {}='why it is right'", raised.number)),
    );
    let (accepts, proviso) = match team.charter.tests.council {
        _ if open.is_empty() => (String::new(), ""),
        true => (
            String::new(),
            " (only the Council accepts its flags, so this exits 3 and puts them to the Council)",
        ),
        false => {
            (open.concat(), ", and the task calls for what each flag shows (the Council reads your reasons)")
        }
    };
    let judge = |first: &str, options: String| {
        format!(
            "If it holds up{proviso}:\n\n{first}    legion task review {id} --verdict pass{options}{accepts}\n\n\
             If not, give an error for each criterion that is unmet, and add its number as --unmet N:\n\n    \
             legion task review {id} --verdict block --finding 'what is wrong' --at path/to/file:10-14\n\n{FINDINGS}{contract}"
        )
    };
    match duty {
        Duty::Develop => {
            let merge = task.held.as_ref().map(|(fault, _)| remedy(team, id, fault, target) + "\n\n");
            format!(
                "{}Submitting runs the checks, and is refused until they pass on a clean worktree.\n\n    \
                 git add -A && git commit -m \"what changed\"\n    legion task submit {id} --summary \"what you did, for the reviewer\"\n\n\
                 If you find that nothing needs changing, submit with --no-change REASON. Put each doubt that the Council \
                 should know of on a line of the summary that begins with \"Doubt:\".",
                merge.unwrap_or_default()
            )
        }
        Duty::Review => judge("", String::new()),
        Duty::Test => judge(
            "    legion verify -- CMD    # for each criterion\n",
            (1..=task.spec.criteria.len()).map(|number| format!(" --trace {number}=RECEIPT")).collect(),
        ),
        Duty::Inspect => {
            format!("    {}\n\nAdd `--adjust SEAT=N` to give or take up to 20 GT.", duty.command(id))
        }
    }
}

/// How to begin on work that was held.
fn remedy(team: &Team, task: &TaskId, fault: &Fault, target: &str) -> String {
    match fault {
        Fault::Feedback { feedback, has_moved } => {
            let conflicts = feedback.iter().any(|each| matches!(each, Feedback::Conflict { .. }));
            let upstream =
                team.commission.as_ref().filter(|_| conflicts).map(|run| quoted(&run.upstream_for(task)));
            let merges = has_moved.then(|| target.to_owned()).into_iter().chain(upstream);
            let first = String::from_iter(merges.map(|branch| format!(" Start with `git merge {branch}`.")));
            format!(
                "Your work is in a pull request, which has come back.{first} Mend it with new commits, and do not push."
            )
        }
        Fault::Carries { task, commit } => format!(
            "Your branch holds {}, which is work of {task} that did not pass review. Drop that commit and any like it: \
             `git rebase --onto {target} {}` does so if it is the last of them.",
            commit.short(),
            commit.short()
        ),
        _ if fault.is_in_tooling() => {
            "The project's set-up or a git hook fails with your change, and not without it. Mend that."
                .to_owned()
        }
        Fault::Check { .. } => format!(
            "Your work was held when it was merged with {target}, and checked as a fresh clone would be. Start with \
             `git merge {target}`, and fix what then fails. If nothing does, your worktree has old build output that hides it: \
             `git clean -ndX` lists that."
        ),
        _ => format!(
            "Your work was held when it was merged with {target}. Start with `git merge {target}`, and fix what then fails."
        ),
    }
}
