//! Plain reads and removals, for which a missing file is an answer.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::{HubError, IoContext};
use crate::base::text;
use crate::base::time::Time;

/// The names in `dir`, in no order.
pub fn names(dir: &Path) -> Result<Vec<String>, HubError> {
    let Some(entries) = fs::read_dir(dir).if_present("list", dir)? else {
        return Ok(Vec::new());
    };
    entries.map(|entry| Ok(entry.at("list", dir)?.file_name().to_string_lossy().into_owned())).collect()
}

/// The file's text, less any byte-order mark.
pub fn read_text(path: &Path) -> Result<Option<String>, HubError> {
    let found = fs::read_to_string(path).if_present("read", path)?;
    Ok(found.map(|found| text::without_bom(&found).to_owned()))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, HubError> {
    let parse = |text: String| serde_json::from_str(&text).map_err(|cause| HubError::damaged(path, cause));
    read_text(path)?.map(parse).transpose()
}

pub fn modified(path: &Path) -> Option<Time> {
    Some(fs::symlink_metadata(path).ok()?.modified().ok()?.into())
}

/// Removes a file. Returns whether it was this call that did.
pub fn remove(path: &Path) -> Result<bool, HubError> {
    Ok(fs::remove_file(path).if_present("remove", path)?.is_some())
}

pub fn remove_tree(dir: &Path) -> Result<(), HubError> {
    fs::remove_dir_all(dir).if_present("remove", dir).map(drop)
}

/// Runs `create`, and if `path` has no directory yet, makes that and runs it again.
pub(super) fn with_parent<T>(
    path: &Path,
    mut create: impl FnMut() -> std::io::Result<T>,
) -> std::io::Result<T> {
    match (create(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(parent)?;
            create()
        }
        (result, _) => result,
    }
}
