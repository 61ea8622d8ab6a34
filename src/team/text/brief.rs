//! The brief of one turn: all that a ship with no other context needs in order to finish, and nothing
//! that its role may not see.

use super::{card, submitted, tests_first};
use crate::base::name::Word;
use crate::base::text::{clip, commas, quoted, some};
use crate::git::Commit;
use crate::harness::agent::Agent;
use crate::mail::fence::fenced;
use crate::team::governance::Governance;
use crate::team::{Assignment, Duty, Fault, Feedback, Race, Reason, Role, RunConfig, Status, Task, Team};

const FINDINGS: &str = "\
Repeat --finding for each. Its evidence is --at FILE:LINE, --deleted FILE:LINE (as the target numbers it), --receipt ID \
or --flag N. It may also have --severity warning|suggestion, --origin spec|intent|defer and --avoid TEXT.";

const STILL_OPEN: &str = "\
Each `Open:` line above is why an earlier version came back. See that this one has dealt with it. A pass closes them.";

/// How many other tasks are named.
const SIBLINGS: usize = 20;
/// The most bytes of news that go on a command line.
const LONGEST_NEWS: usize = 12 << 10;

/// All that one turn's brief is written from.
pub struct Brief<'t> {
    pub team: &'t Team,
    pub run_config: &'t RunConfig,
    pub task: &'t Task,
    pub assignment: &'t Assignment,
    pub situation: Situation,
    /// What is closed to the ship.
    pub bounds: String,
    pub setup: Vec<String>,
}

impl Brief<'_> {
    /// The whole of it, in Markdown.
    pub fn write(&self) -> String {
        let Self { team, task, assignment, .. } = self;
        let (id, duty) = (task.id(), assignment.duty);
        let (verb, role) = match duty {
            Duty::WriteTests => ("Write the tests of", Role::Tester),
            Duty::Develop => ("Do", Role::Developer),
            Duty::Review => ("Review", Role::Reviewer),
            Duty::Test => ("Test", Role::Tester),
            Duty::Inspect => ("Inspect", Role::Inspector),
        };
        let heading = format!(
            "# {verb} {id}: {}\n\nYou are {} of team {}, on turn {} of this duty. The mission: {}",
            clip(&task.spec.title, 200),
            assignment.seat,
            team.id(),
            assignment.turn,
            clip(&team.charter.mission, 2000),
        );
        let case = match (duty, &task.case) {
            (Duty::Inspect, Some(case)) => format!("A matter of {}:\n{}", case.matter, fenced(&case.claim)),
            _ => String::new(),
        };
        let own = Agent::built_in().find(|agent| agent.name == role.word()).unwrap_or_default().instructions;
        let own = if duty == Duty::WriteTests { tests_first::ROLE.to_owned() } else { own };
        let sections = [
            (
                "The task",
                if role == Role::Tester { card::definition(team, task) } else { card::brief(team, task) },
            ),
            (
                "Its tests",
                tests_first::for_developer(task).filter(|_| duty == Duty::Develop).unwrap_or_default(),
            ),
            ("The work", self.work()),
            ("So far", self.history().join("\n\n")),
            ("Other tasks", self.siblings()),
            ("Your worktree", self.workplace()),
            (
                "How to review",
                if duty == Duty::Review && self.situation.since_pass.is_none() {
                    submitted::PASSES.to_owned()
                } else {
                    String::new()
                },
            ),
            ("To rule on", case),
            ("Your role", own.replace(" ID ", &format!(" {id} "))),
            (
                "This is a governed run",
                team.governance.as_ref().map(|run| governed(team, run, assignment)).unwrap_or_default(),
            ),
            ("To finish", self.finish() + "\n\nOnce that succeeds you are done, so stop."),
        ];
        let mut brief = heading;
        for (name, text) in sections.iter().filter(|(_, text)| !text.is_empty()) {
            brief += &format!("\n\n## {name}\n\n{}", text.trim_end());
        }
        brief.push('\n');
        brief.truncate(brief.floor_char_boundary(crate::base::MAX_BODY));
        brief
    }

    /// What an agent that remembers its last turn has yet to hear.
    pub fn news(&self) -> String {
        let task = self.task;
        let mut parts = match &task.reason {
            Some(Reason::CouncilRuled { .. }) => card::ruling(task).into_iter().collect(),
            Some(Reason::Ordered) => {
                let heard = task.submission.as_ref().map_or(0, |work| work.orders_heard);
                task.orders
                    .iter()
                    .skip(heard)
                    .map(|words| format!("An order from the Council, your user:\n{}", fenced(words)))
                    .collect()
            }
            _ => Vec::new(),
        };
        parts.extend(self.history());
        parts.extend(self.first_step());
        let news = crate::base::secrets::mask_text(&parts.join("\n\n")).replace('\0', "");
        news[..news.floor_char_boundary(LONGEST_NEWS)].to_owned()
    }

    fn target(&self) -> String {
        quoted(&self.run_config.target_of(self.task.id()))
    }

    /// What is to be judged, or what a developer has done in earlier turns.
    fn work(&self) -> String {
        let Self { team, task, .. } = self;
        let range = if task.id().is_final() {
            format!("{}..HEAD", self.run_config.start.short())
        } else {
            format!("{}...HEAD", self.target())
        };
        let shown = format!("This worktree holds the work, and `git diff {range}` shows it.");
        match self.assignment.duty {
            Duty::WriteTests => String::new(),
            Duty::Develop => self.earlier_work(&range),
            Duty::Test => shown,
            Duty::Review if self.situation.since_pass.is_some() => {
                submitted::since_pass(task, self.situation.since_pass.as_ref())
            }
            Duty::Review | Duty::Inspect if task.change_summary().is_some() => {
                format!("{}\nThis worktree holds that commit.", submitted::work(team, task))
            }
            Duty::Review | Duty::Inspect => format!("{shown}\n{}", submitted::work(team, task)),
        }
    }

    fn earlier_work(&self, range: &str) -> String {
        let Situation { commits, uncommitted, .. } = &self.situation;
        let mut lines = Vec::new();
        if let Some(from) = &self.assignment.took_over_from {
            lines.push(format!(
                "Another agent, `{}`, began this task in this worktree. Read what it left, and keep what is sound.",
                clip(&from.vendor, 200)
            ));
        }
        if !commits.is_empty() {
            lines.push(format!(
                "Commits so far, which `git diff {range}` shows: {}",
                clip(&some(commits, 20), 2000)
            ));
        }
        if !uncommitted.is_empty() {
            lines.push(format!(
                "Uncommitted, which `git status` shows: {}",
                clip(&some(uncommitted, 20), 2000)
            ));
        }
        if let Some(last) = self.task.versions.last() {
            lines.push(format!("The summary of the last submission:\n{}", submitted::quote(last)));
        }
        lines.join("\n")
    }

    /// What has gone wrong so far.
    fn history(&self) -> Vec<String> {
        let Self { team, task, assignment, .. } = self;
        match assignment.duty {
            Duty::Develop => {
                let later = self.situation.later.iter();
                let later =
                    later.map(|(_, diff)| format!("More has landed since:\n{}", fenced(diff))).collect();
                [card::troubles(team, task), later, submitted::flags(task)].concat()
            }
            Duty::WriteTests | Duty::Test => card::failure(assignment).into_iter().collect(),
            Duty::Review | Duty::Inspect => {
                let is_open = !team.open_trail(Some(task.id())).is_empty();
                let open = is_open.then(|| STILL_OPEN.to_owned());
                card::troubles(team, task).into_iter().chain(open).collect()
            }
        }
    }

    /// A line for each task that is under way, and for the last that have landed.
    fn siblings(&self) -> String {
        let Self { team, task, assignment, .. } = self;
        if assignment.duty != Duty::Develop {
            return String::new();
        }
        let is_other = |other: &&Task| other.id() != task.id() && !other.id().is_final();
        let landed: Vec<&Task> = team.work().filter(|other| other.status == Status::Complete).collect();
        let all: Vec<&Task> =
            team.tasks.underway().chain(landed.into_iter().rev()).filter(is_other).collect();
        let line = |other: &&Task| {
            let state = match other.status {
                Status::Complete => "landed",
                Status::Blocked => "blocked",
                _ => "under way",
            };
            format!("- {} ({state}): {}\n", other.id(), clip(&other.spec.title, 60))
        };
        let more = if all.len() > SIBLINGS || team.tasks.len() > all.len() + 1 {
            "`legion task list` has them all."
        } else {
            ""
        };
        all.iter().take(SIBLINGS).map(line).collect::<String>() + more
    }

    fn workplace(&self) -> String {
        let mut lines = Vec::new();
        if !self.setup.is_empty() {
            lines.push(format!("It was set up with: {}", clip(&self.setup.join(" && "), 600)));
        }
        if !self.setup.is_empty() && self.assignment.duty == Duty::Develop {
            lines.push(
                "To add a dependency, edit the manifest and run `legion verify --setup`. That updates the lock file, \
                 installs, and runs the checks."
                    .to_owned(),
            );
        }
        if !self.run_config.old_failures.is_empty() {
            lines.push(format!(
                "These tests failed before the run began. While they fail on the target, they do not count against a task: {}",
                some(&self.run_config.old_failures, 10)
            ));
        }
        lines.push(self.bounds.clone());
        lines.join("\n")
    }

    fn finish(&self) -> String {
        let Self { team, task, .. } = self;
        let id = task.id();
        let contract = if team.governance.is_some() && !team.charter.contracts.is_empty() {
            " Add --contract N if it breaks that contract, and the inspector rules on it."
        } else {
            ""
        };
        let open: Vec<String> =
            task.open_flags().map(|raised| format!(" --accept {}=REASON", raised.number)).collect();
        let (accepts, proviso) = match team.charter.tests.council {
            _ if open.is_empty() => (String::new(), ""),
            true => (
                String::new(),
                " (only the Council accepts its flags, so this exits 3 and puts them to the Council)",
            ),
            false => (
                open.concat(),
                ", and the task calls for what each flag shows (each REASON is a sentence of your own, which the Council reads)",
            ),
        };
        let unmet = if task.spec.criteria.is_empty() {
            ""
        } else {
            ", give an error for each criterion that is unmet, and add its number as --unmet N"
        };
        let judge = |first: &str, options: String| {
            format!(
                "If it holds up{proviso}:\n\n{first}    legion task review {id} --verdict pass{options}{accepts}\n\n\
                 If not{unmet}:\n\n    \
                 legion task review {id} --verdict block --finding 'what is wrong' --at path/to/file:10-14\n\n{FINDINGS}{contract}"
            )
        };
        match self.assignment.duty {
            Duty::Develop => format!(
                "{}Submitting runs the checks, and is refused until they pass on a clean worktree.\n\n    \
                 git add FILE... && git commit -m \"what changed\"\n    legion task submit {id} --summary \"what you did, and what you left out\"\n\n\
                 If nothing needs changing, or the task asks only for an answer, submit with --no-change ANSWER. Put each \
                 doubt that the Council should know of on a line of the summary that begins with \"Doubt:\".",
                self.first_step().map(|step| step + "\n\n").unwrap_or_default()
            ),
            Duty::WriteTests => tests_first::finish(id),
            Duty::Review => judge("", String::new()),
            Duty::Test => judge(
                "    legion verify -- CMD    # for each criterion\n",
                (1..=task.spec.criteria.len()).map(|number| format!(" --trace {number}=RECEIPT")).collect(),
            ),
            Duty::Inspect => format!(
                "    {}\n\nAdd `--adjust SEAT=N` to give or take up to 20 GT.",
                Duty::Inspect.command(id)
            ),
        }
    }

    /// Those to which the task has lost a race.
    fn winners(&self) -> String {
        let later = self.situation.later.iter().map(|(race, _)| race);
        let ids = self.task.loss.iter().map(|loss| &loss.race).chain(later).flat_map(|race| &race.winners);
        let named = |id| {
            self.team
                .task(id)
                .map_or(format!("{id}"), |task| format!("{id} ({})", clip(&task.spec.title, 100)))
        };
        Some(commas(ids.map(named))).filter(|all| !all.is_empty()).unwrap_or_else(|| "Other work".to_owned())
    }

    /// How to begin on work that was held, or that has waited for another task or an answer.
    fn first_step(&self) -> Option<String> {
        let (task, target) = (self.task, self.target());
        let merge = match &self.situation.merge {
            None if self.situation.old_base.is_some() => {
                format!(
                    "Start with `git rebase --onto {target} {}`",
                    commas(self.situation.old_base.iter().map(Commit::short))
                )
            }
            None => format!("Start with `git merge {target}`"),
            Some(files) if files.is_empty() => {
                format!("{target} is merged into your worktree, for you to commit with your work")
            }
            Some(files) => format!(
                "The merge of {target} has been begun for you. Resolve the conflicts in {}, keeping both sides' work, and commit",
                some(files, 20)
            ),
        };
        if !task.waited_for.is_empty() {
            return Some(format!("You waited for {}, which is done. {merge}.", commas(&task.waited_for)));
        }
        let Some((fault, _)) = &task.held else {
            return self
                .situation
                .merge
                .as_ref()
                .map(|_| format!("Other work has landed meanwhile. {merge}."));
        };
        Some(match fault {
            Fault::Feedback { feedback, has_moved } => {
                let conflicts = feedback.iter().any(Feedback::needs_upstream);
                let upstream = conflicts.then(|| quoted(&self.run_config.upstream_for(task.id())));
                let merges = has_moved.then_some(target).into_iter().chain(upstream);
                let first: String =
                    merges.map(|branch| format!(" Start with `git merge {branch}`.")).collect();
                format!(
                    "Your work is in a pull request, which has come back.{first} Fix it with new commits, and do not push. If what was said asks for \
                     nothing, submit with --no-change."
                )
            }
            Fault::Carries { task, commit } => format!(
                "Your branch holds {0}, which is work of {task} that did not pass review. Drop that commit and any like it: \
                 `git rebase --onto {target} {0}` does so if it is the last of them.",
                commit.short(),
            ),
            _ if fault.is_in_tooling() => {
                "The project's set-up or a git hook fails with your change, and not without it. Mend that."
                    .to_owned()
            }
            Fault::Conflict { .. } | Fault::Check { .. } | Fault::Hidden { .. } if task.has_just_lost() => {
                format!(
                    "{} reached {target} first. {merge}. Then see that both still work, and submit again.",
                    self.winners()
                )
            }
            Fault::Check { .. } => format!(
                "Your work was held when it was merged with {target}, and checked as a fresh clone would be. {merge}. Then fix \
                 what fails. If nothing does, your worktree has old build output that hides it: `git clean -ndX` lists that."
            ),
            Fault::Conflict { .. } => {
                format!(
                    "Your work passed, but other work reached {target}, the target branch, first. {merge}. Then submit again."
                )
            }
            _ => format!(
                "Your work was held when it was merged with {target}. {merge}. Then fix what fails, and submit again."
            ),
        })
    }
}

fn governed(team: &Team, run: &Governance, assignment: &Assignment) -> String {
    let mut lines = Vec::new();
    for each in run.ledger.balances(team) {
        if assignment.duty == Duty::Inspect || each.holder.seat == assignment.seat {
            let (holder, confirmed, escrow) = (each.holder.label(), each.confirmed, each.escrow);
            lines.push(format!(
                "{holder} has {confirmed} GT, and {escrow} in escrow until its phase integrates."
            ));
        }
    }
    lines.extend(card::succession(team, &assignment.seat));
    lines.extend(run.terms.interview.iter().map(|(question, answer)| {
        format!("The Council was asked: {}\nIt said: {}", clip(question, 1000), clip(answer, 2000))
    }));
    if matches!(assignment.duty, Duty::Review | Duty::Test) {
        lines.push(format!("The {} checklist, where it applies:", run.terms.profile));
        lines.extend(run.terms.profile.checklist().iter().map(|item| format!("- {item}")));
    }
    lines.join("\n")
}

/// The state of the work at the start of a turn.
#[derive(Default)]
pub struct Situation {
    /// The subjects of its commits.
    pub commits: Vec<String>,
    pub uncommitted: Vec<String>,
    /// If the target is being merged into it, the files that conflict.
    pub merge: Option<Vec<String>>,
    /// The dependency's commit that it was started on, if that has landed in another form.
    pub old_base: Option<Commit>,
    /// What has landed in its way since it lost a race, with that diff.
    pub later: Option<(Race, String)>,
    /// For a reviewer: what has passed before, moved onto the same base as the submission.
    pub since_pass: Option<Commit>,
}
