//! Plain reads and removals, for which a missing file is an answer.

use std::fs;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::{HubError, IoContext};
use crate::base::fault;
use crate::base::text;
use crate::base::time::Time;

/// No record comes near this, even one whose every character needs an escape.
const MAX_BYTES: u64 = 16 << 20;

/// `parts` as one path, in one allocation. [`Path::join`] takes two for each part, which shows in a long listing.
pub fn joined<const N: usize>(parts: [&Path; N]) -> PathBuf {
    let mut path = PathBuf::with_capacity(parts.iter().map(|part| part.as_os_str().len() + 1).sum());
    path.extend(parts);
    path
}

/// The names in `dir`, in no order.
pub fn names(dir: &Path) -> Result<Vec<String>, HubError> {
    let Some(entries) = fs::read_dir(dir).if_present("list", dir)? else {
        return Ok(Vec::new());
    };
    entries.map(|entry| Ok(entry.at("list", dir)?.file_name().to_string_lossy().into_owned())).collect()
}

/// The file's text, less any byte-order mark.
pub fn read_text(path: &Path) -> Result<Option<String>, HubError> {
    fs::File::open(path).if_present("read", path)?.map(|file| text_in(file, path)).transpose()
}

fn text_in(file: fs::File, path: &Path) -> Result<String, HubError> {
    let mut found = String::with_capacity(4 << 10);
    if file.take(MAX_BYTES + 1).read_to_string(&mut found).at("read", path)? as u64 > MAX_BYTES {
        return Err(HubError::damaged(path, format!("it is over the limit of {} MiB", MAX_BYTES >> 20)));
    }
    Ok(text::without_bom(&found).to_owned())
}

/// The record at `path`, or `None` if there is no file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, HubError> {
    fs::File::open(path).if_present("read", path)?.map(|file| json_in(file, path)).transpose()
}

/// The record in `file`, which was opened at `path`.
pub(super) fn json_in<T: DeserializeOwned>(file: fs::File, path: &Path) -> Result<T, HubError> {
    serde_json::from_str(&text_in(file, path)?).map_err(|cause| HubError::damaged(path, cause))
}

/// The last `bytes` of `file`, as text.
pub fn tail(mut file: fs::File, bytes: u64) -> std::io::Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    let mut found = Vec::new();
    // It may be growing.
    file.take(2 * bytes).read_to_end(&mut found)?;
    Ok(String::from_utf8_lossy(&found).into_owned())
}

/// Where the absolute `path` is or would be, once links are followed.
pub fn resolved(path: &Path) -> PathBuf {
    let through = |head: &Path| Some(head.canonicalize().ok()?.join(path.strip_prefix(head).ok()?));
    path.ancestors().find_map(through).map_or_else(|| path.to_owned(), |real| real.components().collect())
}

/// When the file or link was last written.
pub fn modified(path: &Path) -> Option<Time> {
    Some(fs::symlink_metadata(path).ok()?.modified().ok()?.into())
}

/// Removes a file. Returns whether it was this call that did.
pub fn remove(path: &Path) -> Result<bool, HubError> {
    Ok(fault::point("remove").and_then(|()| fs::remove_file(path)).if_present("remove", path)?.is_some())
}

/// Moves a file, with no sync. Returns whether it was there to move.
pub fn rename(from: &Path, to: &Path) -> Result<bool, HubError> {
    Ok(fault::point("move").and_then(|()| fs::rename(from, to)).if_present("write", to)?.is_some())
}

/// Removes `dir` and all in it, if it is there.
pub fn remove_tree(dir: &Path) -> Result<(), HubError> {
    fs::remove_dir_all(dir).if_present("remove", dir).map(drop)
}

/// Runs `create`, and if `path` has no directory yet, makes that and runs it again.
pub fn with_parent<T>(path: &Path, mut create: impl FnMut() -> std::io::Result<T>) -> std::io::Result<T> {
    match (create(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(parent)?;
            create()
        }
        (result, _) => result,
    }
}
