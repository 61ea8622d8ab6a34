//! Moving commits to and from a clone on another machine, as packs that our own connection carries.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Checkout, Commit, GitError, git};
use crate::base::name::{name, random};

/// In the common directory, so that it follows a move and no clone has it.
const ID: &str = "legion-id";
/// A smaller pack is taken apart, as `git fetch` does, so that a long run does not leave thousands.
const KEPT_WHOLE: u64 = 256 << 10;

name!(
    /// What a repository is known by on other machines, where its path means nothing.
    RepositoryId, "repository id", "it must be 16 hex digits",
    |text| text.len() == 16 && text.chars().all(|c| c.is_ascii_hexdigit())
);

/// What a clone must know of the repository that it copies.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lineage {
    /// The commit that it is to have checked out.
    pub head: Commit,
    /// The commits whose parents the repository lacks.
    shallow: Vec<Commit>,
    /// A name and an address, for a machine that has none of its own.
    committer: Option<(String, String)>,
}

/// Something that a project needs from its remote, which a clone that is made of packs does not have.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LeftBehind {
    #[error(
        "the project keeps files in Git LFS, which are not carried to a host; run this project's roles locally"
    )]
    LargeFiles,
    #[error(
        "a submodule has the relative URL {0}, and a host's clone has no remote for that to start from; give it a full URL in .gitmodules"
    )]
    Submodule(String),
}

impl Checkout {
    /// What a clone on another machine would lack.
    pub fn left_behind(&self) -> Vec<LeftBehind> {
        let in_lfs = self
            .git()
            .args(["ls-files", "--", ":(top,attr:filter=lfs)"])
            .text()
            .is_ok_and(|files| !files.is_empty());
        let urls = self
            .git()
            .args(["config", "--blob", "HEAD:.gitmodules", "--get-regexp", r"\.url$"])
            .text()
            .unwrap_or_default();
        let urls = urls.lines().filter_map(|line| Some(line.split_once(".url ")?.1));
        let relative = urls.filter(|url| url.starts_with("./") || url.starts_with("../"));
        let submodules = relative.map(|url| LeftBehind::Submodule(url.to_owned()));
        in_lfs.then_some(LeftBehind::LargeFiles).into_iter().chain(submodules).collect()
    }

    /// Its repository's id, which is made when it is first asked for.
    pub fn repository_id(&self) -> Result<RepositoryId, GitError> {
        let path = self.common_dir.join(ID);
        let read = || fs::read_to_string(&path)?.trim().parse().map_err(std::io::Error::other);
        let make = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.common_dir)?;
            write!(file, "{:016x}", random())?;
            file.as_file().sync_data()?;
            // If another process has been quicker, its id stands.
            let _ = file.persist_noclobber(&path);
            read()
        };
        read().or_else(|_| make()).map_err(|source| GitError::Copy { path: path.clone(), source })
    }

    /// For a clone that starts at `head`.
    pub fn lineage(&self, head: Commit) -> Lineage {
        let shallow = fs::read_to_string(self.common_dir.join("shallow")).unwrap_or_default();
        Lineage { head, shallow: shallow.lines().flat_map(str::parse).collect(), committer: self.committer() }
    }

    /// Opens the clone at `dir`, making it first if need be. It has no remote.
    pub fn clone_at(dir: &Path, lineage: &Lineage) -> Result<Self, GitError> {
        let written = |path: &Path, result: std::io::Result<()>| {
            result.map_err(|source| GitError::Copy { path: path.to_owned(), source })
        };
        written(dir, fs::create_dir_all(dir))?;
        // A host is often shared, and its other users were never given this code.
        written(dir, fs::set_permissions(dir, fs::Permissions::from_mode(0o700)))?;
        let format = if lineage.head.as_str().len() == 64 { "sha256" } else { "sha1" };
        git(dir).args(["init", "--quiet", &format!("--object-format={format}")]).run()?;
        let clone = Self::open(dir).ok_or_else(|| GitError::NoRepository(dir.to_owned()))?;
        if !lineage.shallow.is_empty() {
            let path = clone.common_dir.join("shallow");
            let lines = lineage.shallow.iter().map(|commit| format!("{commit}\n"));
            written(&path, fs::write(&path, lines.collect::<String>()))?;
        }
        if let (Some((name, address)), None) = (&lineage.committer, clone.setting("user.email")?) {
            clone.git().args(["config", "user.name", name]).run()?;
            clone.git().args(["config", "user.email", address]).run()?;
        }
        Ok(clone)
    }

    /// Gives a clone's own worktree the files of `commit`, whatever it had.
    pub fn overwrite_with(&self, commit: &Commit) -> Result<(), GitError> {
        Ok(self.hooked().args(["checkout", "--quiet", "--force", "--detach", commit.as_str()]).run()?)
    }

    /// Removes each of `refs`, in one step.
    pub fn unpin_all(&self, refs: &[(String, Commit)]) -> Result<(), GitError> {
        let orders: String = refs.iter().map(|(name, commit)| format!("delete {name} {commit}\n")).collect();
        Ok(self.hooked().args(["update-ref", "--stdin"]).input(orders).run()?)
    }

    /// Whether it holds `commit`.
    pub fn has(&self, commit: &Commit) -> bool {
        self.resolve(commit.as_str()).is_ok_and(|found| found.is_some())
    }

    /// All that `wanted` lead to and `known` do not, in a file that is read from its start.
    pub fn pack(&self, wanted: &[Commit], known: &[Commit]) -> Result<File, GitError> {
        let revisions = wanted
            .iter()
            .map(|commit| format!("{commit}\n"))
            .chain(known.iter().map(|commit| format!("^{commit}\n")));
        let pack = self.git().args(["pack-objects", "--revs", "--thin", "--quiet", "--stdout"]);
        Ok(pack.input(revisions.collect::<String>()).file()?)
    }

    /// Takes in a pack. If it `is_doubted`, each object must be sound and lead only to objects that are here.
    pub fn unpack(&self, mut pack: File, is_doubted: bool) -> Result<(), GitError> {
        let size = pack.rewind().and_then(|()| pack.metadata()).map(|about| about.len());
        let size = size.map_err(|source| GitError::Copy { path: std::env::temp_dir(), source })?;
        let words = if size < KEPT_WHOLE {
            &["unpack-objects", "-q"][..]
        } else {
            &["index-pack", "--stdin", "--fix-thin"]
        };
        Ok(self.git().args(words).args(is_doubted.then_some("--strict")).reading(pack).run()?)
    }
}
