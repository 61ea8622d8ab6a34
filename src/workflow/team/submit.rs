//! Submitting a task: look at the worktree, run what checks are missing, and let the rules decide.

use std::time::Duration;

use super::proving::Proving;
use super::tests_first::{self, Written};
use super::{TeamSession, change_summary, list};
use crate::checks::{Receipt, Verifier};
use crate::flags::{Comparison, Flag};
use crate::git::{Checkout, GitError};
use crate::governor::Governor;
use crate::hub::HubError;
use crate::mail::{Inbox, State};
use crate::team::rules::{self, work};
use crate::team::store::Changed;
use crate::team::{Command, Duty, Proof, Refusal, Submission, Task, TaskId, require};
use crate::unit::Unit;
use crate::workflow::WorkflowError;
use crate::worktree::{Refresh, Refreshed};

/// `no_change` is why nothing was changed. `receipts` gets each receipt that is used, so that a refusal can still show them.
pub fn submit(
    session: &TeamSession,
    id: &TaskId,
    handoff: String,
    no_change: Option<String>,
    receipts: &mut Vec<Receipt>,
) -> Result<Changed, WorkflowError> {
    let team = session.read()?;
    let ctx = session.context(&team);
    let task = ctx.task(id).map_err(|refusal| ctx.refuse(refusal))?;
    let is_a_tester = team.assignment_of(&session.by.id).is_some_and(|(_, own)| own.duty == Duty::WriteTests);
    let allowed = if is_a_tester {
        rules::tests_first::may_submit(ctx, task)
    } else {
        work::may_submit(ctx, task, &handoff)
    };
    allowed.map_err(|refusal| ctx.refuse(refusal))?;
    if let Some(reason) = no_change.clone().filter(|_| is_a_tester) {
        return tests_first::decline(session, task, reason);
    }

    let orders_heard = task.orders.len() - unheard_orders(session, task)?;
    work::require_heard(task, orders_heard).map_err(|refusal| ctx.refuse(refusal))?;
    let governor = Governor::of(session.teams.roster, &session.by.id);
    if let Some(file) = governor.peek().owes {
        return Err(ctx.refuse(Refusal::DiagnoseFirst { file }).into());
    }
    // A spawned unit's work is in its own worktree, wherever it has wandered since.
    let own = session.caller.unit().and_then(|unit| Checkout::open(&unit.own_worktree()?.0.root));
    let checkout = own.map_or_else(|| Checkout::require(&session.env.cwd), Ok)?;
    if let Some(repository) =
        team.charter.repository.as_ref().filter(|repository| *repository != checkout.repository())
    {
        return Err(ctx
            .refuse(Refusal::WrongRepository {
                worktree: checkout.root.clone(),
                repository: repository.clone(),
            })
            .into());
    }
    checkout.forget_finished_pick();
    if let Some(operation) = checkout.unfinished() {
        return Err(ctx.refuse(Refusal::GitUnfinished { operation }).into());
    }
    let has_setup = session.refresh_setup(&team, &checkout, Refresh::IfDue)? != Refreshed::NoSetup;
    let target =
        team.run_config.as_ref().and_then(|run| checkout.branch_tip(&run.target_of(task.id())).ok()?);
    let folder = team.charter.folder.clone().unwrap_or_default();
    let timeout = Duration::from_secs(team.charter.limits.check_seconds);
    let verifier = Verifier::new(session.teams.roster.hub, &checkout, Some(session.by.clone()), timeout)?
        .in_folder(&folder)
        .watched(governor.has_begun() || session.caller.unit().is_some_and(Unit::is_an_agent))
        .confined(team.charter.confinement());
    let head = checkout.require_commit("HEAD")?;
    let mut uncommitted = verifier.changed(&checkout.content_of(&head)?, &verifier.content()?)?;
    let explained = |path| {
        format!(
            "{path} (a repository of its own: delete its .git, and `git rm --cached` it before you add it)"
        )
    };
    uncommitted.extend(checkout.stray_repositories()?.into_iter().map(explained));
    if let Some(base) = team
        .list()
        .filter(|_| uncommitted.is_empty())
        .and_then(|_| change_summary::base(&team, task, &checkout, &head))
    {
        list::unmark(&team, &checkout, &base)?;
    }
    let is_an_agent = session.caller.unit().is_some_and(Unit::is_an_agent);
    if let Some(target) = target.as_ref().filter(|_| is_an_agent && uncommitted.is_empty()) {
        checkout.sign_commits_of(session.by.handle.as_str(), target)?;
    }
    let commit = checkout.require_commit("HEAD")?;
    let content = checkout.content_of(&commit)?;
    let fork = target.and_then(|target| checkout.merge_base(&commit, &target));
    if let Some(base) = fork.as_ref().filter(|_| is_a_tester) {
        require(uncommitted.is_empty(), || Refusal::Uncommitted { files: uncommitted })
            .map_err(|refusal| ctx.refuse(refusal))?;
        let written = Written { checkout: &checkout, verifier: &verifier, commit: &commit, base };
        return tests_first::submit(session, &team, task, written, handoff);
    }
    let base = change_summary::foundation(task, &checkout, &commit, fork.as_ref()).or(fork);
    let built_on = change_summary::compared_with(&team, task, &checkout, &commit)?;
    let summarize = |results: &[Comparison]| {
        let Some(built_on) = &built_on else { return Ok(None) };
        let (mut change_summary, flag_runs) =
            change_summary::of(&team, task, &checkout, (built_on, &commit), results)?;
        change_summary.flags.extend(no_change.clone().map(Flag::empty));
        Ok::<_, GitError>(Some((change_summary, flag_runs)))
    };
    let mut summarized = summarize(&[])?;
    if uncommitted.is_empty() {
        if let Some((change_summary, _)) = &summarized {
            work::require_change(&team, task, change_summary).map_err(|refusal| ctx.refuse(refusal))?;
        }
        let (team, checkout, verifier, base) = (&team, &checkout, &verifier, built_on.as_ref());
        let results = Proving { session, team, checkout, verifier, content: &content, base, has_setup }
            .run(task, receipts)?;
        if !results.is_empty() {
            summarized = summarize(&results)?;
        }
        // A receipt that has passed has seen that the files are as they were.
        if !receipts.iter().all(|receipt| receipt.passed() && receipt.content == content) {
            uncommitted = verifier.changed(&content, &verifier.content()?)?;
        }
    }
    let is_sound = uncommitted.is_empty() && receipts.iter().all(Receipt::passed);
    let conclude = |summarized| change_summary::conclude(session, &team, task, &checkout, summarized);
    let change_summary = if is_sound { summarized.map(conclude).transpose()? } else { None };
    let proofs = receipts.iter().map(Proof::from).collect();
    let submission = Submission {
        by: session.by.clone(),
        commit: commit.clone(),
        base,
        branch: checkout.branch()?,
        content,
        handoff,
        proofs,
        change_summary,
        orders_heard,
    };
    if is_sound {
        session.teams.roster.hub.ok_or_warn(checkout.pin(&session.id.pin(&commit), &commit));
    }
    Ok(session.run(Command::Submit { task: id.clone(), submission: Box::new(submission), uncommitted })?)
}

/// How many of the latest orders came after the caller's brief, and have not been shown to it as mail. The refusal
/// that follows quotes them, so from now on they count as shown.
fn unheard_orders(session: &TeamSession, task: &Task) -> Result<usize, HubError> {
    let late = task.orders.get(task.orders_briefed..).unwrap_or_default();
    if late.is_empty() {
        return Ok(0);
    }
    let inbox = Inbox::of(session.teams.roster.hub, &session.by.id);
    let mut unheard = 0;
    for (id, state) in inbox.unread()?.into_iter().filter(|(_, state)| *state == State::Stored) {
        let Some((message, _)) = inbox.load_or_warn(&id, state) else { continue };
        if let Some(place) =
            late.iter().position(|order| message.from.id.is_council() && *order == message.body)
        {
            inbox.mark_shown(&id)?;
            unheard = unheard.max(late.len() - place);
        }
    }
    Ok(unheard)
}
