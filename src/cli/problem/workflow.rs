//! Problems with the commands that span several layers.

use super::Problem;
use crate::admin::migrate::MigrateError;
use crate::workflow::WorkflowError;

impl From<WorkflowError> for Problem {
    fn from(error: WorkflowError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        let refused = |rule| Self::refused(rule, &message);
        match error {
            WorkflowError::NoSender => {
                failed("no-sender").hint("run `legion unit register`, set LEGION_UNIT, or pass --from HANDLE")
            }
            WorkflowError::NoRecipient => Self::usage(&message).hint("pass --to HANDLE"),
            WorkflowError::UnknownGroup(_) => {
                failed("unknown-group").hint("the groups are @all, @repo and @team")
            }
            WorkflowError::EmptyGroup(_) => failed("empty-group").hint("`legion unit who` lists the units"),
            WorkflowError::NotSubmitted(task) if task.is_final() => failed("not-submitted")
                .hint("the tasks are not merged yet: ask the lead to run `fleet land`, or test one with --task ID"),
            WorkflowError::NotSubmitted(_) => {
                failed("not-submitted").hint("`legion task list` shows which tasks are in review")
            }
            WorkflowError::SeveralToReview(_) => {
                failed("ambiguous").hint("say which to test: legion verify --task ID")
            }
            WorkflowError::NoTeam => {
                failed("no-team").hint("start a run with `fleet run TODO.md`; for another repository's, see `legion team list` and pass --team ID")
            }
            WorkflowError::SeveralTeams(_) => failed("ambiguous-team").hint("name one with --team ID"),
            WorkflowError::NoCheck => refused("no-check").hint(
                "run `fleet init` to find the checks, or pass --check CMD; --no-check lands without any",
            ),
            WorkflowError::ChecksRequired => refused("not-council").hint("leave out --no-check"),
            WorkflowError::NoRepository(_) => {
                failed("no-repository").hint("form the team inside the repository")
            }
            WorkflowError::BadRoles(_) => failed("bad-settings")
                .hint("correct them in .legion.yaml; `legion config list` shows the file"),
            WorkflowError::BadHosts(_) => failed("bad-plan").hint(
                "a plan or the hub's settings list them, as in `hosts: {big: {ssh: me@build-1, seats: 6}}`",
            ),
            WorkflowError::Land(error) => error.into(),
            WorkflowError::Settings(error) => error.into(),
            WorkflowError::Worktree(error) => error.into(),
            WorkflowError::Decision(error) => error.into(),
            WorkflowError::Team(error) => error.into(),
            WorkflowError::Check(error) => error.into(),
            WorkflowError::UnknownThread(_) => {
                failed("unknown-thread").hint("`legion mail inbox` shows each message's thread")
            }
            WorkflowError::Git(error) => error.into(),
            WorkflowError::Mail(error) => error.into(),
            WorkflowError::Ship(error) => error.into(),
            WorkflowError::Unit(error) => error.into(),
            WorkflowError::Hub(error) => error.into(),
        }
    }
}

impl From<MigrateError> for Problem {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::NotASource(_) | MigrateError::SameHub(_) => {
                Self::failed("bad-source", error).hint("give --from the directory of the hub to import")
            }
            MigrateError::Unit(error) => error.into(),
            MigrateError::Hub(error) => error.into(),
        }
    }
}
