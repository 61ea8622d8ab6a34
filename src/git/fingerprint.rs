//! Whether a working tree's files have changed, told without starting a process.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::MetadataExt;

use git2::{DiffOptions, ObjectType, Oid};

use super::Checkout;

/// A file larger than this is known by its size and time.
const MOST_HASHED: u64 = 8 << 20;

impl Checkout {
    /// A hash of the tracked and untracked files, which staging and committing leave as it is. `None`
    /// where libgit2 cannot read the repository or its index.
    ///
    /// This is for hooks, which must not run git's filters. It is no evidence: that takes a
    /// [`super::Content`].
    pub fn fingerprint(&self) -> Option<u64> {
        let library = self.library.as_ref()?;
        let index = library.index().ok()?;
        let mut files: BTreeMap<Vec<u8>, Oid> = index.iter().map(|entry| (entry.path, entry.id)).collect();
        let mut options = DiffOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true).ignore_submodules(true);
        for delta in library.diff_index_to_workdir(Some(&index), Some(&mut options)).ok()?.deltas() {
            let name = delta.new_file().path_bytes()?.to_vec();
            let path = self.root.join(delta.new_file().path()?);
            let blob = |bytes: &[u8]| Oid::hash_object(ObjectType::Blob, bytes).ok();
            match path.symlink_metadata() {
                Ok(about) if about.is_symlink() => {
                    files.insert(name, blob(path.read_link().ok()?.as_os_str().as_encoded_bytes())?)
                }
                Ok(about) if about.len() > MOST_HASHED => {
                    files.insert(name, blob(format!("{} {}", about.len(), about.mtime()).as_bytes())?)
                }
                Ok(about) if about.is_file() => files.insert(name, blob(&std::fs::read(&path).ok()?)?),
                _ => files.remove(&name),
            };
        }
        Some(BuildHasherDefault::<DefaultHasher>::default().hash_one(files))
    }
}
