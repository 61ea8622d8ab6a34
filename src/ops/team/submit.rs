//! Submitting a task: look at the worktree, run what checks are missing, and let the rules decide.

use std::time::Duration;

use super::Desk;
use crate::base::toolchain;
use crate::evidence::{Receipt, Stream, Verifier};
use crate::git::Checkout;
use crate::governor::Governor;
use crate::ops::OpError;
use crate::team::rules::work;
use crate::team::store::Changed;
use crate::team::{Command, Proof, Rule, Submission, TaskId};

/// `receipts` gets each receipt that is used, so that a refusal can still show them.
pub fn submit(
    desk: &Desk,
    id: &TaskId,
    handoff: String,
    receipts: &mut Vec<Receipt>,
    show: &mut dyn FnMut(Stream, &[u8]),
) -> Result<Changed, OpError> {
    let team = desk.read()?;
    let ask = desk.ask(&team);
    let task = ask
        .task(id)
        .and_then(|task| work::may_submit(ask, task, &handoff).map(|()| task))
        .map_err(|refusal| ask.refuse(refusal))?;

    if let Some(file) = Governor::of(desk.teams.roster, &desk.by.id).peek().owes {
        let why = format!(
            "{file} was edited three times while a check kept failing the same way, and no cause has been given"
        );
        return Err(ask.refuse(Rule::DiagnoseFirst.because(why)).into());
    }
    // A spawned unit's work is in its own worktree, wherever it has wandered since.
    let own = desk.caller.unit().and_then(|unit| Checkout::open(&unit.own_worktree()?.0.root));
    let checkout = own.map_or_else(|| Checkout::require(&desk.around.cwd), Ok)?;
    if let Some(repository) =
        team.charter.repository.as_ref().filter(|repository| *repository != checkout.repository())
    {
        let why = format!("{} is not a worktree of {}", checkout.root.display(), repository.display());
        return Err(ask.refuse(Rule::WrongRepository.because(why)).into());
    }
    if let Some(operation) = checkout.unfinished() {
        let why = format!(
            "a {operation} is in progress: resolve and `git add` the files, then `git {operation} --continue`; or undo it with `git {operation} --abort`"
        );
        return Err(ask.refuse(Rule::GitUnfinished.because(why)).into());
    }
    let folder = team.charter.folder.clone().unwrap_or_default();
    let timeout = Duration::from_secs(team.charter.limits.check_seconds);
    let verifier =
        Verifier::new(desk.teams.roster.hub, &checkout, Some(desk.by.clone()), timeout)?.in_folder(&folder);
    let commit = checkout.require_commit("HEAD")?;
    let content = checkout.content_of(&commit)?;
    let target = team.commission.as_ref().and_then(|run| checkout.branch_tip(&run.target).ok()?);
    let base = target.and_then(|target| checkout.merge_base(&commit, &target));
    if base.as_ref() == Some(&commit) {
        desk.teams.roster.hub.warn("this commit is on the target already, so the task would land no change");
    }
    let mut uncommitted = verifier.changed(&content, &verifier.content()?)?;
    if uncommitted.is_empty() {
        for check in team.checks(task) {
            let receipt = verifier.fresh(check, &content)?.map_or_else(|| verifier.run(check, show), Ok)?;
            receipts.push(receipt);
            if !receipts.iter().all(Receipt::passed) {
                toolchain::probably_missing(&checkout.root.join(&folder))
                    .into_iter()
                    .for_each(|missing| desk.teams.roster.hub.warn(missing));
                break;
            }
        }
        uncommitted = verifier.changed(&content, &verifier.content()?)?;
    }
    let proofs = receipts.iter().map(Proof::from).collect();
    let submission = Submission {
        by: desk.by.clone(),
        commit: commit.clone(),
        base,
        branch: checkout.branch()?,
        content,
        handoff,
        proofs,
    };
    // The ref keeps the commit through an amend, a rebase or the deletion of its branch.
    if uncommitted.is_empty() && receipts.iter().all(Receipt::passed) {
        desk.teams
            .roster
            .hub
            .tolerate(checkout.pin(&format!("refs/legion/teams/{}/{}", desk.id, commit.short()), &commit));
    }
    Ok(desk.run(Command::Submit { task: id.clone(), submission: Box::new(submission), uncommitted })?)
}
