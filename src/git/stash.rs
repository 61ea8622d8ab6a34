//! The stash, which all worktrees share, and the entries of it that were made in one of ours.

use super::{Checkout, Commit, GitError};

/// One entry of the stash.
pub struct Stashed {
    /// Its place, as in `stash@{2}`. That changes whenever a newer one comes or goes.
    pub index: usize,
    pub commit: Commit,
}

impl Checkout {
    /// The entries that this worktree's present user has made, the newest first.
    pub fn own_stashes(&self) -> Result<Vec<Stashed>, GitError> {
        let handed_over = self.private_programs().and_then(|folder| folder.metadata().ok()?.modified().ok());
        let (Some(handed_over), Some(_)) = (handed_over, self.resolve("refs/stash")?) else {
            return Ok(Vec::new());
        };
        let since = handed_over.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_secs();
        let (branch, head) = (self.branch()?, self.require_commit("HEAD")?);
        let listed =
            self.git().args(["stash", "list", "--no-show-signature", "--format=%H %ct %P %s"]).text()?;
        let own = |(index, line): (usize, &str)| {
            let mut fields = line.splitn(4, ' ');
            let (commit, at, parent) =
                (fields.next()?.parse().ok()?, fields.next()?.parse::<u64>().ok()?, fields.next()?);
            // Git's subject is "WIP on BRANCH: …" or "On BRANCH: …", in every language.
            let place = fields.next()?.split_once(':')?.0;
            let is_here = match &branch {
                Some(branch) => place.ends_with(&format!("n {branch}")),
                None => place.ends_with("(no branch)") && parent == head.as_str(),
            };
            (is_here && at >= since).then_some(Stashed { index, commit })
        };
        Ok(listed.lines().enumerate().filter_map(own).collect())
    }

    /// Moves those entries out of the stash, each to a ref whose name begins with `prefix`. Returns the refs.
    pub fn move_own_stashes(&self, prefix: &str) -> Result<Vec<String>, GitError> {
        let mut moved = Vec::new();
        while let Some(Stashed { index, commit }) = self.own_stashes()?.first() {
            let reference = format!("{prefix}stash-{}", commit.short());
            self.pin(&reference, commit)?;
            self.git().args(["stash", "drop", "--quiet", &format!("stash@{{{index}}}")]).run()?;
            moved.push(reference);
        }
        Ok(moved)
    }
}
