//! The paths at which two commits differ, at a cost that follows the change.
//!
//! libgit2's own diff goes through every folder of both, even one that is the same.

use std::collections::BTreeSet;

use git2::{ObjectType, Oid, Repository, Tree};

use super::{Checkout, Commit, GitError};

impl Checkout {
    /// The files that `commit` has changed since it left `base`.
    pub fn changed_since(&self, base: &Commit, commit: &Commit) -> Result<Vec<String>, GitError> {
        let Some(fork) = self.merge_base(base, commit).filter(|fork| fork != commit) else {
            return Ok(Vec::new());
        };
        let args = ["diff-tree", "-r", "-z", "--name-only", fork.as_str(), commit.as_str()];
        let listed = self.read(&args, |library| {
            let tree =
                |commit: &Commit| library.find_commit(commit.id_in(library)?).map(|found| found.tree_id());
            let paths = differing(library, [Some(tree(&fork)?), Some(tree(commit)?)])?;
            Ok(Some(paths.into_iter().map(|path| path + "\0").collect()))
        })?;
        Ok(listed.unwrap_or_default().split_terminator('\0').map(str::to_owned).collect())
    }
}

fn differing(library: &Repository, tops: [Option<Oid>; 2]) -> Result<BTreeSet<String>, git2::Error> {
    let (mut folders, mut files) = (vec![(String::new(), tops)], BTreeSet::new());
    while let Some((folder, ids)) = folders.pop() {
        let [old, new] = ids.map(|id| id.map(|id| library.find_tree(id)).transpose());
        let trees = [old?, new?];
        for name in differing_names(&trees) {
            let path = format!("{folder}{}", String::from_utf8_lossy(&name));
            let sides = trees.each_ref().map(|tree| tree.as_ref()?.get_name_bytes(&name));
            let is_folder = |side: &&git2::TreeEntry| side.kind() == Some(ObjectType::Tree);
            // A file may have become a folder.
            if sides.iter().flatten().any(|side| is_folder(&side)) {
                let inner = sides.each_ref().map(|side| Some(side.as_ref().filter(is_folder)?.id()));
                folders.push((format!("{path}/"), inner));
            }
            if sides.iter().flatten().any(|side| !is_folder(&side)) {
                files.insert(path);
            }
        }
    }
    Ok(files)
}

fn differing_names([old, new]: &[Option<Tree>; 2]) -> BTreeSet<Vec<u8>> {
    let mut names = BTreeSet::new();
    for (own, other) in [(old, new), (new, old)] {
        for entry in own.iter().flatten() {
            let twin = other.as_ref().and_then(|other| other.get_name_bytes(entry.name_bytes()));
            if twin.is_none_or(|twin| twin.id() != entry.id() || twin.filemode() != entry.filemode()) {
                names.insert(entry.name_bytes().to_owned());
            }
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::exec::Exec;

    #[test]
    fn the_paths_are_those_that_git_lists() {
        let dir = tempfile::tempdir().unwrap();
        let sh = |script: &str| {
            let shell = Exec::shell(&format!("set -e; {script}")).dir(dir.path());
            crate::git::shut_out(shell).text().unwrap()
        };
        sh("git init -q; git config user.name a; git config user.email a; mkdir -p a/b/c same gone/deep folder
            touch a/b/c/edited a/b/kept a.txt a-b same/x gone/deep/x folder/x file file.rs mode link moved
            git add -A; git commit -qm old
            echo x | tee a/b/c/edited a.txt >'é x'; chmod +x mode; ln -sf a link; mv moved a/moved
            rm -r gone folder file; touch folder; mkdir file; touch file/x; git add -A
            git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm new");
        let checkout = Checkout::open(dir.path()).unwrap();
        let [old, new] = ["HEAD~", "HEAD"].map(|name| checkout.require_commit(name).unwrap());
        let listed = sh("git diff-tree -r -z --name-only HEAD~ HEAD");
        let expected = Vec::from_iter(listed.split_terminator('\0'));
        assert_eq!(expected.len(), 13);
        assert_eq!(checkout.changed_since(&old, &new).unwrap(), expected);
    }
}
