//! Putting one item on top of another commit, by the project's method and in its words.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::trailers::{self, SOURCE};
use super::{QueueItem, Target};
use crate::base::process::exec::ExecError;
use crate::base::secrets::mask_text;
use crate::base::text::clip;
use crate::git::{Addition, Checkout, Commit, Finish, GitError, Hooks, Logged, Merge, Settle};
use crate::hub::Hub;
use crate::hub::settings::choices::LandMethod;
use crate::source::Rewrite;

impl Target {
    /// Adds `item` to `head`, which `scratch` has checked out, under the first of its subjects that the hooks accept.
    pub(super) fn add(
        &self,
        hub: &Hub,
        scratch: &Checkout,
        head: &Commit,
        item: &QueueItem,
        (hooks, settle): (Hooks, Settle),
    ) -> Result<Merge, GitError> {
        let has_choice = hooks == Hooks::Honoured && scratch.checks_messages()?;
        let needs_commits = has_choice || item.is_proposal || item.title.is_none();
        let bounds: Vec<&Commit> = item.base.iter().chain([head]).collect();
        let own = if needs_commits { scratch.log(&item.commit, &bounds)? } else { Vec::new() };
        let mut refusal = None;
        for subject in self.subjects(item, &own) {
            match self.add_as(hub, scratch, (head, &subject), item, (hooks, settle))? {
                Merge::Uncommitted(error @ ExecError::Failed { .. }) if has_choice => {
                    refusal.get_or_insert(error);
                    scratch.rewind(head)?;
                }
                other => return Ok(other),
            }
        }
        Ok(refusal.map_or(Merge::Conflict(Vec::new()), Merge::Uncommitted))
    }

    fn add_as(
        &self,
        hub: &Hub,
        scratch: &Checkout,
        (head, subject): (&Commit, &str),
        item: &QueueItem,
        (hooks, settle): (Hooks, Settle),
    ) -> Result<Merge, GitError> {
        let marked = || self.marked(hub, scratch, item);
        let addition: Addition = item.write_back.as_ref().and(Some(&marked));
        let finish = Finish { hooks, addition, settle };
        if let (true, Some(work)) = (item.is_a_revert, &item.base) {
            return scratch.squash(
                work,
                &item.commit,
                &format!("{subject}{}", trailer(item, "\n\n")),
                finish,
            );
        }
        if item.is_unchanged {
            let mark = format!("Only the list changes.{}{}", closing(item.issue), trailer(item, "\n\n"));
            return scratch.squash(head, head, &format!("{subject}\n\n{mark}"), finish);
        }
        if let (true, Some(base)) = (item.was_reverted, &item.base) {
            let message = rewritten(subject, [], &item.commit, item.issue) + &trailer(item, "");
            return scratch.squash(base, &item.commit, &message, finish);
        }
        // Merging what was cut from a history that has since been rewritten would bring that history back.
        let uprooted = item.base.as_ref().filter(|base| !scratch.is_ancestor(base, head));
        let fork = uprooted.cloned().or_else(|| scratch.merge_base(head, &item.commit));
        let (method, Some(fork)) = (self.method_for(item), fork) else {
            return scratch.merge(&item.commit, &self.commit_message(item, subject), finish);
        };
        if method == LandMethod::Merge && uprooted.is_none() {
            return scratch.merge(&item.commit, &self.commit_message(item, subject), finish);
        }
        let (base, commits) = own_commits(scratch, head, fork, &item.commit)?;
        // One by one, a tick and its undoing could take away the tick of a task that has landed since.
        let written = item
            .list
            .as_ref()
            .map(|_| scratch.written_by(&commits.iter().map(|each| each.commit.clone()).collect::<Vec<_>>()));
        let is_of_list =
            |path: &str| item.list.as_ref().is_some_and(|list| Path::new(path).starts_with(list));
        if method != LandMethod::Squash
            && !written.transpose()?.iter().flatten().any(|(_, file)| is_of_list(&file.path))
            && !commits.is_empty()
            && commits.iter().all(|each| each.parents.len() == 1)
        {
            match replay(scratch, (item, subject), &commits, finish)? {
                // A later commit may undo what an earlier one conflicts over.
                Merge::Conflict(_) if commits.len() > 1 => scratch.rewind(head)?,
                other => return Ok(other),
            }
        }
        // It is no merge after all.
        let title = item.title.as_deref().or(commits.first().map(Logged::subject)).unwrap_or(&item.branch);
        let subject =
            if subject == self.merge_subject(item) { &clip(&mask_text(title), 200) } else { subject };
        let body = commits.iter().filter(|each| each.parents.len() == 1).map(|each| each.message.as_str());
        let message = rewritten(subject, body, &item.commit, item.issue);
        scratch.squash(&base, &item.commit, &(message + &trailer(item, "")), finish)
    }

    /// The task's source, once it says what has become of the task. Work lands though that cannot be done.
    fn marked(&self, hub: &Hub, scratch: &Checkout, item: &QueueItem) -> Option<(PathBuf, String)> {
        let ((source, before), id, title) =
            (item.write_back.as_ref()?, item.id.as_ref()?.as_str(), item.title.as_ref()?);
        let rewrite = match before {
            None => source.done(&scratch.root, id, title),
            Some(before) => {
                source.undone(&scratch.root, (id, title), |file| scratch.file_at(before, file.to_str()?))
            }
        };
        let unmarked = |error| format!("{} is left as it is: {error}", source.path.display());
        hub.ok_or_warn(rewrite.map_err(unmarked)).map(|Rewrite { file, text }| (file, text))
    }

    /// The message that `item` lands with under `subject`, less what its commits say.
    pub(super) fn commit_message(&self, item: &QueueItem, subject: &str) -> String {
        let named = item.id.as_ref().zip(item.title.as_ref()).filter(|_| subject == self.merge_subject(item));
        let task = named.map(|(id, title)| format!("\n\n{id}: {}", clip(&mask_text(title), 200)));
        format!("{subject}{}{}{}", task.unwrap_or_default(), closing(item.issue), trailer(item, "\n\n"))
    }
}

/// Picks each commit, and gives the last the `subject`.
fn replay(
    scratch: &Checkout,
    (item, subject): (&QueueItem, &str),
    commits: &[Logged],
    finish: Finish,
) -> Result<Merge, GitError> {
    let mut outcome = Merge::Conflict(Vec::new());
    for each in commits {
        let message = if each.commit == item.commit {
            rewritten(subject, [each.message.as_str()], &each.commit, item.issue) + &trailer(item, "")
        } else {
            rewritten(&each.message, [], &each.commit, None)
        };
        outcome = scratch.squash(
            each.parents.first().unwrap_or(&each.commit),
            &each.commit,
            &message,
            Finish { addition: finish.addition.filter(|_| each.commit == item.commit), ..finish },
        )?;
        if !matches!(outcome, Merge::Done(_)) {
            break;
        }
    }
    Ok(outcome)
}

/// The commits of `commit` since `fork`, less those that have landed in another form, and where they begin.
fn own_commits(
    scratch: &Checkout,
    head: &Commit,
    fork: Commit,
    commit: &Commit,
) -> Result<(Commit, Vec<Logged>), GitError> {
    let landed: Vec<_> = scratch.log(head, &[commit])?.iter().filter_map(trailers::source).collect();
    let commits = scratch.log(commit, &[&fork])?;
    match commits
        .iter()
        .rfind(|each| landed.contains(&each.commit) && scratch.is_ancestor(&fork, &each.commit))
    {
        Some(last) => Ok((last.commit.clone(), scratch.log(commit, &[&last.commit])?)),
        None => Ok((fork, commits)),
    }
}

/// `subject`, what the commits said besides, and the trailer that names `source`.
fn rewritten<'m>(
    subject: &'m str,
    messages: impl IntoIterator<Item = &'m str>,
    source: &Commit,
    issue: Option<u64>,
) -> String {
    let rest = messages
        .into_iter()
        .map(|message| message.strip_prefix(&format!("{subject}\n")).unwrap_or(message).trim());
    let mut said = HashSet::from([""]);
    let paragraphs = [subject].into_iter().chain(rest).filter(|text| said.insert(text));
    format!("{}{}\n\n{SOURCE}: {source}\n", paragraphs.collect::<Vec<_>>().join("\n\n"), closing(issue))
}

fn closing(issue: Option<u64>) -> String {
    issue.map(|number| format!("\n\nCloses #{number}")).unwrap_or_default()
}

fn trailer(item: &QueueItem, gap: &str) -> String {
    item.trailer.as_ref().map(|line| format!("{gap}{line}\n")).unwrap_or_default()
}
