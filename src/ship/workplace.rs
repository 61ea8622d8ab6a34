//! The place where a spawned unit works: choosing it, building it, and taking it away or handing it on.

use std::path::{Path, PathBuf};

use super::ShipError;
use super::committer::Committer;
use crate::git::{Checkout, Commit, GitError, Note, Repository};
use crate::hub::Hub;
use crate::hub::settings::Settings;
use crate::unit::{Handle, Origin, UnitId, Worktree};
use crate::worktree::{self, Project, Setup, WorktreeError, pool};

/// What the spawner asked for; the rest follows from the handle.
#[derive(Clone, Default)]
pub struct WorktreeRequest {
    pub branch: Option<String>,
    pub base: Option<String>,
    pub path: Option<PathBuf>,
    pub run: Option<ForRun>,
}

/// What a run settles for its ships' worktrees. A branch that exists is its own, and is continued.
#[derive(Clone)]
pub struct ForRun {
    pub project: Project,
    pub setup: Setup,
    /// The name under which it reuses them, if it does.
    pub pool: Option<String>,
    pub committer: Committer,
}

/// A worktree that can be built, as far as can be told before trying.
pub(super) struct WorktreePlan {
    source: Checkout,
    request: WorktreeRequest,
    start: Commit,
    base: String,
    pub folder: PathBuf,
    setup: Setup,
}

impl WorktreePlan {
    /// Plans a worktree of the repository that holds `cwd`.
    pub fn new(hub: &Hub, cwd: &Path, request: WorktreeRequest) -> Result<Self, ShipError> {
        let (source, folder, setup) = match &request.run {
            Some(run) => (run.project.open()?, run.project.folder.clone(), run.setup.clone()),
            None => {
                let source = Checkout::require(cwd)?;
                let folder = Project::around(&source, cwd, false).folder;
                let setup = Setup::of(&Settings::load(hub, Some(&source.root.join(&folder)))?, &source);
                (source, folder, setup)
            }
        };
        let start = source.require_commit(request.base.as_deref().unwrap_or("HEAD"))?;
        // A branch is followed as it moves. `HEAD~2` would mean something else in the new worktree.
        let named = match &request.base {
            Some(base) => ["heads", "remotes"].map(|kind| format!("refs/{kind}/{base}")).into(),
            None => {
                source.branch()?.map(|branch| format!("refs/heads/{branch}")).into_iter().collect::<Vec<_>>()
            }
        };
        let is_start = |name: &String| source.resolve(name).is_ok_and(|tip| tip.as_ref() == Some(&start));
        let base = named.into_iter().find(is_start).unwrap_or_else(|| start.to_string());
        if let (Some(branch), None) = (&request.branch, &request.run) {
            Repository(source.repository()).check_branch_name(branch)?;
        }
        Ok(Self { source: setup.govern(source)?, request, start, base, folder, setup })
    }

    /// The repository in which the worktree is to be made.
    pub fn repository(&self) -> &Path {
        self.source.repository()
    }

    fn pool(&self) -> Option<&str> {
        self.request.run.as_ref()?.pool.as_deref()
    }

    /// The worktree that `handle` would get, unless something is in its way. Other units have those at `taken`.
    pub fn for_handle(&self, handle: &Handle, taken: &[&Path]) -> Result<Worktree, ShipError> {
        let named = || worktree::parent(self.repository()).join(handle.as_str());
        let pooled = self.pool().map(|pool| pool::choose(&self.source, pool, taken));
        let root = pooled.or_else(|| self.request.path.clone()).unwrap_or_else(named);
        let is_empty = || root.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if self.pool().is_none() && root.symlink_metadata().is_ok() && !is_empty() {
            return Err(ShipError::PathTaken(root));
        }
        let branch = self.request.branch.clone().unwrap_or_else(|| format!("legion/{handle}"));
        let is_ours = self.request.run.is_some() || self.source.branch_tip(&branch)?.is_none();
        // Naming an existing branch continues it; stumbling on one must not.
        if !is_ours && (self.request.branch.is_none() || self.request.base.is_some()) {
            return Err(ShipError::BranchExists(branch));
        }
        let origin = Origin { base: self.base.clone(), made_branch: is_ours };
        Ok(Worktree {
            root,
            branch: Some(branch),
            repository: self.repository().to_owned(),
            origin: Some(origin),
        })
    }

    /// Whether what is derived from `handle` is free, so that it would do as a default.
    pub fn suits(&self, handle: &Handle) -> bool {
        match self.for_handle(handle, &[]) {
            Err(ShipError::PathTaken(_)) => self.request.path.is_some(),
            Err(ShipError::BranchExists(_)) => self.request.branch.is_some(),
            _ => true,
        }
    }

    /// Adds the worktree, or takes the spare one that is there, and makes it ready to work in.
    pub fn build(&self, hub: &Hub, owner: &UnitId, worktree: &Worktree) -> Result<Checkout, WorktreeError> {
        let (root, branch) = (&worktree.root, worktree.branch.as_deref().unwrap_or_default());
        let start = self.source.branch_tip(branch)?.is_none().then_some(&self.start);
        let spare = Checkout::open(root).filter(|found| found.note(Note::Spare).is_some());
        let held = worktree::lock(&worktree.repository)?;
        if spare.is_none() {
            worktree::add(&self.source, root, || self.source.add_worktree(root, branch, start))?;
        }
        let checkout = self.setup.govern(Checkout::require(root)?)?;
        checkout.set_note(Note::Owner, owner.as_str())?;
        checkout.clear_note(Note::Spare)?;
        drop(held);
        if spare.is_some() {
            checkout.wipe(&self.setup.keep)?;
            let _held = worktree::lock(&worktree.repository)?;
            checkout.switch_to_branch(branch, start)?;
        }
        self.pool().map(|pool| checkout.set_note(Note::Pool, pool)).transpose()?;
        worktree::prepare_worktree(hub, &self.source, &checkout, &self.folder)?;
        self.setup.run(hub, &self.source, &checkout)?;
        Ok(checkout)
    }
}

/// What became of a ship's branch.
#[derive(Debug, PartialEq)]
pub enum BranchFate {
    Deleted,
    /// It holds this many commits that its base lacks.
    Unmerged(usize),
    /// It is not ours to delete, or is checked out elsewhere.
    Kept,
}

/// Removes a worktree that a spawn made, and its branch if that holds nothing of its own.
pub(super) fn remove(worktree: &Worktree, discard: bool) -> Result<BranchFate, ShipError> {
    let _held = worktree::lock(&worktree.repository)?;
    worktree::remove(&worktree.repository, &worktree.root, discard)?;
    drop_branch(worktree, None)
}

/// As [`remove`], but it leaves the worktree to its run. With `discard` it may hold changes, which have been saved.
pub(super) fn release(
    worktree: &Worktree,
    checkout: &Checkout,
    discard: bool,
) -> Result<BranchFate, ShipError> {
    follow_head(worktree, checkout)?;
    if discard { checkout.scrub() } else { checkout.tidy() }?;
    let _held = worktree::lock(&worktree.repository)?;
    let fate = drop_branch(worktree, Some(checkout))?;
    pool::release(checkout)?;
    Ok(fate)
}

/// A ship that went on in another branch is to find that work on its own, if it is started again.
fn follow_head(worktree: &Worktree, checkout: &Checkout) -> Result<(), GitError> {
    let (Some(own), head) = (&worktree.branch, checkout.require_commit("HEAD")?) else { return Ok(()) };
    match checkout.branch_tip(own)? {
        Some(tip) if tip != head && checkout.is_ancestor(&tip, &head) => {
            checkout.advance(own, &tip, &head).map(drop)
        }
        _ => Ok(()),
    }
}

/// `kept` is the worktree, if that has not been removed.
fn drop_branch(worktree: &Worktree, kept: Option<&Checkout>) -> Result<BranchFate, ShipError> {
    let (Some(branch), Some(origin)) = (&worktree.branch, &worktree.origin) else {
        return Ok(BranchFate::Kept);
    };
    let Some(refs) = Checkout::open_repository(&worktree.repository) else { return Ok(BranchFate::Kept) };
    let Some(tip) = refs.branch_tip(branch)? else { return Ok(BranchFate::Deleted) };
    let delete = || {
        if let Some(own) = kept {
            own.detach()?;
        }
        refs.delete_branch(branch, &tip)
    };
    Ok(match unmerged(&refs, &tip, &origin.base)? {
        Some(0) if origin.made_branch && delete()? => BranchFate::Deleted,
        Some(0) | None => BranchFate::Kept,
        Some(commits) => BranchFate::Unmerged(commits),
    })
}

/// How many commits of `tip` have reached neither `base` nor the repository's own branch.
fn unmerged(refs: &Checkout, tip: &Commit, base: &str) -> Result<Option<usize>, ShipError> {
    // A detached head keeps nothing, and may be only a look at this very branch.
    let head = refs.branch()?.map(|branch| refs.branch_tip(&branch)).transpose()?.flatten();
    let mut counts = Vec::new();
    for target in [refs.resolve(base)?, head].into_iter().flatten() {
        match refs.ahead_behind(tip, &target)?.0 {
            0 => return Ok(Some(0)),
            count => counts.push(count),
        }
    }
    Ok(counts.into_iter().min())
}
