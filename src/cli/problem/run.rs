//! Problems with landing, dispatching and running.

use super::Problem;
use crate::base::host::HostError;
use crate::dispatch::DispatchError;
use crate::dispatch::machine::MachineError;
use crate::forge::ForgeError;
use crate::land::LandError;
use crate::run::RunError;

impl From<LandError> for Problem {
    fn from(error: LandError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        let refused = |rule| Self::refused(rule, &message);
        match error {
            LandError::UnknownBranch { .. } => {
                failed("unknown-branch").hint("nothing was landed; `git branch` lists them")
            }
            LandError::NoTarget => failed("no-target").hint("pass --into BRANCH"),
            LandError::Halted(_) => {
                refused("landing-halted").hint("no branch is at fault: fix the cause, and try again")
            }
            LandError::Leak(leak) => leak.into(),
            LandError::Interrupted => DispatchError::Interrupted.into(),
            LandError::Check(error) => error.into(),
            LandError::Worktree(error) => error.into(),
            LandError::Git(error) => error.into(),
            LandError::Settings(error) => error.into(),
            LandError::Hub(error) => error.into(),
        }
    }
}

impl From<MachineError> for Problem {
    fn from(error: MachineError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        match error {
            MachineError::Host(_, HostError::Platform { .. }) => {
                failed("other-platform").hint("install this release there as you did here")
            }
            MachineError::Host(..) => failed("host").hint("`fleet hosts` checks each"),
            MachineError::Ship(error) => error.into(),
        }
    }
}

impl From<DispatchError> for Problem {
    fn from(error: DispatchError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        let refused = |rule| Self::refused(rule, &message);
        match error {
            DispatchError::NoRole { role, .. } => failed("bad-plan").hint(format!("run `fleet init`, or add `roles: {{{role}: {{harness: claude}}}}`")),
            DispatchError::BadRole { source: crate::ship::ShipError::NoProgram(_), .. } => failed("no-harness").hint("install it, or name another in the plan's `roles`"),
            DispatchError::BadRole { source: crate::ship::ShipError::AllowNeedsAcp(_), .. } => failed("bad-plan").hint("give that harness its own permission flags in `args`"),
            DispatchError::BadRole { source: crate::ship::ShipError::SandboxNeedsCommand(_), .. } => failed("bad-plan").hint("give that role `unattended: true`, which uses the harness's own sandbox where it has one"),
            DispatchError::BadRole { .. } => failed("bad-plan").hint("give that role a `harness`, an `acp` agent, or a `command` to run"),
            DispatchError::NoPrice(harness) => refused("no-price").hint(format!("set dollars for a million tokens, as in `prices: {{{harness}: {{input: 2, output: 10}}}}`, or cap `tokens` instead")),
            DispatchError::Moved { .. } => failed("no-repository").hint("run `fleet run --resume` from its new place; no task was charged"),
            DispatchError::PullRequest(_) => failed("pull-request").hint("the branch is pushed; fix the cause, then run `fleet resume`"),
            DispatchError::Foundations(_) => failed("pull-request").hint("merge one of them, and try again"),
            DispatchError::Forge(error) => error.into(),
            DispatchError::Interrupted => Self { exit: 130, ..failed("interrupted").labelled("stopped:").hint("nothing is lost: run it again, with --resume if it was `fleet run`") },
            DispatchError::Agent(error) => error.into(),
            DispatchError::Machine(error) => error.into(),
            DispatchError::Workflow(error) => error.into(),
        }
    }
}

impl From<RunError> for Problem {
    fn from(error: RunError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        let refused = |rule| Self::refused(rule, &message);
        match error {
            RunError::RedTarget { why, .. } if why.is_only_untidy() => refused("target-red")
                .hint("no agent was started. List those files in .gitignore, or have the check leave them alone"),
            RunError::RedTarget { why, .. } => refused("target-red")
                .hint(format!("no agent was started. {}", super::checks::remedy(why.ruling()))),
            RunError::TooLateForTestsFirst => failed("bad-plan").hint("leave out --tests-first"),
            RunError::NoCharter => {
                failed("bad-plan").hint("leave out --confirm, or look first with --dry-run")
            }
            RunError::NotListed { .. } => {
                failed("unknown-task").hint("`fleet plan SOURCE` shows each id with its title")
            }
            RunError::NotSpawned(handle) => {
                failed("not-spawned").hint(format!("go to it and end it there: fleet jump {handle}"))
            }
            RunError::NoWorktree(_) => {
                failed("no-worktree").hint("`fleet missions` lists the ships that have one")
            }
            RunError::NoTasks => failed("bad-plan").hint("list them under `tasks`"),
            RunError::Dispatching(_) => {
                refused("one-dispatcher").hint("`fleet status` shows how it is going")
            }
            RunError::AlreadyRunning(team) => refused("one-dispatcher").hint(format!(
                "continue it with `fleet resume`, or end it with `fleet cancel --all --team {team}`"
            )),
            RunError::OtherTarget { team, .. } => failed("other-target").hint(format!(
                "leave out --into, --pr and --pr-each to go on with it, or first end it: fleet cancel --all --team {team}"
            )),
            RunError::Behind { target, trunk } => refused("target-behind").hint(format!(
                "no agent was started. Merge {trunk} into {target} yourself, or delete {target}, which discards its work"
            )),
            RunError::NothingOpen => failed("bad-plan").hint("`fleet plan SOURCE` says what is left out"),
            RunError::Gone { .. } => refused("not-landed").hint("run its list again, which builds it; or say all that you want in its item"),
            RunError::NotOurs(_) => {
                refused("not-landed").hint("revert it there, or `fleet cancel` a task that is not merged yet")
            }
            RunError::GovernedPulls => failed("bad-plan").hint("use --pr"),
            RunError::NoWriteBack(_) => {
                refused("write-back").hint("nothing was spawned; commit it, or leave out --write-back")
            }
            RunError::NoPlanner => failed("bad-settings")
                .hint("run `fleet init`, or add `roles: {planner: {harness: claude}}` to .legion.yaml"),
            RunError::PlannerLimit(_) => {
                failed("no-plan").hint("try again later, or name another harness in `roles.planner`")
            }
            RunError::Unplanned { planner, .. } => {
                failed("no-plan").hint(format!("`legion unit read {planner}` shows what it last did"))
            }
            RunError::AllLanded(..) => failed("landed-already").hint("to do them again, add --again"),
            RunError::UnknownFollowUp(_) => failed("unknown-follow-up").hint("`fleet report` lists them"),
            RunError::Dispatch(error) => error.into(),
        }
    }
}

impl From<ForgeError> for Problem {
    fn from(error: ForgeError) -> Self {
        let hint = match error {
            ForgeError::SignIn(_) => "run `gh auth login`",
            ForgeError::RateLimit(_) => "`gh api rate_limit` shows when it ends",
            _ => "GitHub is reached through its own program, `gh`: check that `gh repo view` works here",
        };
        Self::failed("forge", error).hint(hint)
    }
}
