//! Signing a ship's commits after it has made them. No key can be reached from an agent's sandbox.

use std::collections::HashMap;

use super::private::CONFIG;
use super::{Checkout, Commit, GitError};

impl Checkout {
    /// Has whoever uses this worktree's [own settings](super::private) commit with no signature.
    pub fn leave_signing_for_later(&self) -> Result<(), GitError> {
        let config = self.git().args(["config", "--file"]).arg(self.git_dir.join(CONFIG));
        Ok(config.args(["commit.gpgsign", "false"]).run()?)
    }

    /// If the project signs its commits, makes signed copies of those that `ship` has made since `target`, and moves
    /// `HEAD` to them. No file changes.
    pub fn sign_commits_of(&self, ship: &str, target: &Commit) -> Result<(), GitError> {
        if !self.signs_commits()? {
            return Ok(());
        }
        let head = self.require_commit("HEAD")?;
        let mut copies: HashMap<Commit, Commit> = HashMap::new();
        for logged in self.log(&head, &[target])? {
            let parents: Vec<Commit> =
                logged.parents.iter().map(|parent| copies.get(parent).unwrap_or(parent).clone()).collect();
            if parents != logged.parents
                || (logged.ship() == Some(ship) && !self.is_signed(&logged.commit)?)
            {
                let make = self.with_author_of(self.hooked(), &logged.commit)?;
                let make = make.args(["commit-tree", "--gpg-sign", &format!("{}^{{tree}}", logged.commit)]);
                let make = make.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
                let copy = self.require_commit(&make.input(format!("{}\n", logged.message)).text()?)?;
                copies.insert(logged.commit, copy);
            }
        }
        if let Some(signed) = copies.get(&head) {
            self.hooked()
                .args(["update-ref", "-m", "signed", "HEAD", signed.as_str(), head.as_str()])
                .run()?;
        }
        Ok(())
    }

    fn is_signed(&self, commit: &Commit) -> Result<bool, GitError> {
        let object = self.git().args(["cat-file", "commit", commit.as_str()]).text()?;
        Ok(object.lines().take_while(|line| !line.is_empty()).any(|header| header.starts_with("gpgsig")))
    }
}
