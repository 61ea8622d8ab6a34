//! Problems with landing and running.

use super::Problem;
use crate::base::host::HostError;
use crate::forge::ForgeError;
use crate::land::FleetError;

impl From<FleetError> for Problem {
    fn from(error: FleetError) -> Self {
        let message = error.to_string();
        let (failed, refused) = (|code| Self::failed(code, &message), |rule| Self::refused(rule, &message));
        match error {
            FleetError::UnknownBranch { .. } => failed("unknown-branch").hint("nothing was landed; `git branch` lists them"),
            FleetError::NoTarget => failed("no-target").hint("pass --into BRANCH"),
            FleetError::NoCheck => refused("no-check").hint("run `fleet init`, set `checks` in the plan, give `fleet land` a --check, or pass --no-check"),
            FleetError::ChecksRequired => refused("not-council").hint("leave out --no-check"),
            FleetError::RedTarget { .. } => refused("target-red").hint("nothing was spawned. If it passes in your checkout, a new worktree probably lacks its `setup`, which `fleet init` finds and proves; else mend it, or move the check to the task that will"),
            FleetError::Halted(_) => refused("landing-halted").hint("no branch is at fault: put that right, and try again"),
            FleetError::NoCharter => failed("bad-plan").hint("leave out --confirm, or look first with --dry-run"),
            FleetError::NoTasks => failed("bad-plan").hint("list them under `tasks`"),
            FleetError::NoRole { role, .. } => failed("bad-plan").hint(format!("run `fleet init`, or add `roles: {{{role}: {{harness: claude}}}}`")),
            FleetError::BadRole { source: crate::ship::ShipError::NoProgram(_), .. } => failed("no-harness").hint("install it, or name another in the plan's `roles`"),
            FleetError::BadRole { source: crate::ship::ShipError::AllowNeedsAcp(_), .. } => failed("bad-plan").hint("give that harness its own permission flags in `args`"),
            FleetError::BadRole { source: crate::ship::ShipError::SandboxNeedsCommand(_), .. } => failed("bad-plan").hint("give that role `unattended: true`, which uses the harness's own sandbox where it has one"),
            FleetError::BadRole { .. } => failed("bad-plan").hint("give that role a `harness`, an `acp` agent, or a `command` to run"),
            FleetError::NoPrice(harness) => refused("no-price").hint(format!("set dollars for a million tokens, as in `prices: {{{harness}: {{input: 2, output: 10}}}}`, or cap `tokens` instead")),
            FleetError::NoRepository(_) => failed("no-repository").hint("form the team inside the repository"),
            FleetError::Moved { .. } => failed("no-repository").hint("run `fleet run --resume` from its new place; no task was charged"),
            FleetError::BadRoles(_) => failed("bad-settings").hint("correct them in .legion.yaml; `legion config list` shows the file"),
            FleetError::BadHosts(_) => failed("bad-plan").hint("a plan or the hub's settings list them, as in `hosts: {big: {ssh: me@build-1, seats: 6}}`"),
            FleetError::Host(_, HostError::Platform { .. }) => failed("other-platform").hint("install this release there as you did here"),
            FleetError::Host(..) => failed("host").hint("`fleet hosts` checks each"),
            FleetError::Dispatching(_) => refused("one-dispatcher").hint("`fleet missions` shows how it is going"),
            FleetError::AlreadyRunning(team) => refused("one-dispatcher")
                .hint(format!("go on with --resume, or end it with `legion team dissolve {team} --force --reason T`")),
            FleetError::OtherTarget { .. } => failed("other-target").hint("leave out --into, --pr and --pr-each"),
            FleetError::PullRequest(_) => failed("pull-request").hint("the branch is pushed; deal with the cause, then `fleet run --resume`"),
            FleetError::Foundations(_) => failed("pull-request").hint("merge one of them, and try again"),
            FleetError::NotOurs(_) => refused("not-landed").hint("revert it there, or `fleet cancel` a task that is not merged yet"),
            FleetError::GovernedPulls => failed("bad-plan").hint("use --pr"),
            FleetError::NoWriteBack(_) => refused("write-back").hint("nothing was spawned; commit it, or leave out --write-back"),
            FleetError::NoPlanner => failed("bad-settings").hint("run `fleet init`, or add `roles: {planner: {harness: claude}}` to .legion.yaml"),
            FleetError::PlannerLimit(_) => failed("no-plan").hint("try again later, or name another harness in `roles.planner`"),
            FleetError::Unplanned { planner, .. } => failed("no-plan").hint(format!("`legion unit read {planner}` shows what it last did")),
            FleetError::Forge(error) => error.into(),
            FleetError::Interrupted => Self { exit: 130, ..failed("interrupted").hint("nothing is lost: run it again, with --resume if it was `fleet run`") },
            FleetError::Leak(leak) => leak.into(),
            FleetError::Agent(error) => error.into(),
            FleetError::Decision(error) => error.into(),
            FleetError::Team(error) => error.into(),
            FleetError::Evidence(error) => error.into(),
            FleetError::Ship(error) => error.into(),
            FleetError::Unit(error) => error.into(),
            FleetError::Worktree(error) => error.into(),
            FleetError::Git(error) => error.into(),
            FleetError::Settings(error) => error.into(),
            FleetError::Hub(error) => error.into(),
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
