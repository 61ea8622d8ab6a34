//! The place where a spawned unit works: choosing it, building it and taking it away.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ShipError;
use crate::base::exec::Exec;
use crate::base::name;
use crate::git::{Checkout, Commit, Repository};
use crate::hub::lock::Lock;
use crate::hub::settings::Settings;
use crate::hub::{Hub, HubError};
use crate::mux::PANE_VARIABLES;
use crate::unit::variables;
use crate::unit::{Handle, Origin, UnitId, Worktree};

/// What the spawner asked for; the rest follows from the handle.
#[derive(Default)]
pub struct Wish {
    pub branch: Option<String>,
    pub base: Option<String>,
    pub path: Option<PathBuf>,
}

/// A worktree that can be built, as far as can be told before trying.
pub struct Berth {
    source: Checkout,
    wish: Wish,
    start: Commit,
    base: String,
    setup: Vec<String>,
    patience: Duration,
}

impl Berth {
    /// Plans a worktree of the repository that holds `cwd`.
    pub fn plan(hub: &Hub, cwd: &Path, wish: Wish) -> Result<Self, ShipError> {
        let source = Checkout::require(cwd)?;
        let start = source.require_commit(wish.base.as_deref().unwrap_or("HEAD"))?;
        // A branch is followed as it moves. `HEAD~2` would mean something else in the new worktree.
        let named = match &wish.base {
            Some(base) => ["heads", "remotes"].map(|kind| format!("refs/{kind}/{base}")).into(),
            None => Vec::from_iter(source.branch()?.map(|branch| format!("refs/heads/{branch}"))),
        };
        let is_start = |name: &String| source.resolve(name).is_ok_and(|tip| tip.as_ref() == Some(&start));
        let base = named.into_iter().find(is_start).unwrap_or_else(|| start.to_string());
        if let Some(branch) = &wish.branch {
            Repository(source.repository()).check_branch_name(branch)?;
        }
        let settings = Settings::load(hub, Some(&source.root))?;
        let (setup, patience) = (settings.setup.clone(), settings.check_timeout);
        Ok(Self { source, wish, start, base, setup, patience })
    }

    pub fn repository(&self) -> &Path {
        self.source.repository()
    }

    /// The worktree that `handle` would get, unless something is in its way.
    pub fn for_handle(&self, handle: &Handle) -> Result<Worktree, ShipError> {
        let root =
            self.wish.path.clone().unwrap_or_else(|| default_parent(self.repository()).join(handle.as_str()));
        if root.symlink_metadata().is_ok()
            && !root.read_dir().is_ok_and(|mut entries| entries.next().is_none())
        {
            return Err(ShipError::PathTaken(root));
        }
        let branch = self.wish.branch.clone().unwrap_or_else(|| format!("legion/{handle}"));
        let exists = self.source.branch_tip(&branch)?.is_some();
        // Naming an existing branch continues it; stumbling on one must not.
        if exists && (self.wish.branch.is_none() || self.wish.base.is_some()) {
            return Err(ShipError::BranchExists(branch));
        }
        let origin = Origin { base: self.base.clone(), made_branch: !exists };
        Ok(Worktree {
            root,
            branch: Some(branch),
            repository: self.repository().to_owned(),
            origin: Some(origin),
        })
    }

    /// Whether what is derived from `handle` is free, so that it would do as a default.
    pub fn suits(&self, handle: &Handle) -> bool {
        match self.for_handle(handle) {
            Err(ShipError::PathTaken(_)) => self.wish.path.is_some(),
            Err(ShipError::BranchExists(_)) => self.wish.branch.is_some(),
            _ => true,
        }
    }

    /// Adds the worktree and makes it ready to work in.
    pub fn build(&self, hub: &Hub, owner: &UnitId, worktree: &Worktree) -> Result<(), ShipError> {
        let made_branch = worktree.origin.as_ref().is_some_and(|origin| origin.made_branch);
        let branch = worktree.branch.as_deref().unwrap_or_default();
        {
            let _lock = lock(hub, &worktree.repository)?;
            self.source.add_worktree(&worktree.root, branch, made_branch.then_some(&self.start))?;
            let checkout = Checkout::require(&worktree.root)?;
            checkout.sign(owner.as_str())?;
            checkout.init_submodules()?;
        }
        self.source.copy_included(&worktree.root)?;
        for command in &self.setup {
            let shell = Exec::new("sh").args(["-c", command]).dir(&worktree.root).within(self.patience);
            let run = shell.without(variables::withheld()).without(PANE_VARIABLES).run();
            run.map_err(|source| ShipError::Setup { command: command.clone(), source })?;
        }
        Ok(())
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
pub fn dismantle(hub: &Hub, worktree: &Worktree, discard: bool) -> Result<BranchFate, ShipError> {
    let _lock = lock(hub, &worktree.repository)?;
    let repository = Repository(&worktree.repository);
    let removed = repository.remove_worktree(&worktree.root, discard);
    // If there is no worktree there, git may or may not still have had it on its list.
    if worktree.root.join(".git").exists() {
        removed?;
    }
    // This succeeds only for the last ship out.
    let _ = std::fs::remove_dir(default_parent(&worktree.repository));

    let (Some(branch), Some(origin)) = (&worktree.branch, &worktree.origin) else {
        return Ok(BranchFate::Kept);
    };
    let Some(refs) = Checkout::open_repository(&worktree.repository) else { return Ok(BranchFate::Kept) };
    let Some(tip) = refs.branch_tip(branch)? else { return Ok(BranchFate::Deleted) };
    Ok(match unmerged(&refs, &tip, &origin.base)? {
        Some(0) if origin.made_branch && refs.delete_branch(branch, &tip)? => BranchFate::Deleted,
        Some(0) | None => BranchFate::Kept,
        Some(commits) => BranchFate::Unmerged(commits),
    })
}

/// How many commits of `tip` have reached neither `base` nor the repository's own branch.
fn unmerged(refs: &Checkout, tip: &Commit, base: &str) -> Result<Option<usize>, ShipError> {
    let mut counts = Vec::new();
    // A detached head keeps nothing, and may be only a look at this very branch.
    let head = refs.branch()?.map(|branch| refs.branch_tip(&branch)).transpose()?.flatten();
    for target in [refs.resolve(base)?, head].into_iter().flatten() {
        counts.push(refs.ahead_behind(tip, &target)?.0);
    }
    Ok(counts.into_iter().min())
}

/// `<repo>.worktrees`, beside the repository.
pub(super) fn default_parent(repository: &Path) -> PathBuf {
    let mut path = repository.as_os_str().to_owned();
    path.push(".worktrees");
    path.into()
}

/// Git reads the other worktrees' files while it adds one, and fails on any that is half written.
pub(super) fn lock(hub: &Hub, repository: &Path) -> Result<Lock, HubError> {
    let name = format!("repository-{}", name::digest(repository.as_os_str().as_encoded_bytes()));
    hub.lock(&name, Duration::from_secs(900))
}
