//! Writing the user's own files, outside the hub.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::durable::{create_dirs, parent};
use super::{HubError, IoContext};
use crate::base::fault;

/// Replaces `file` through a symbolic link, and keeping its mode.
pub fn write_through(file: &Path, bytes: &[u8]) -> Result<(), HubError> {
    let dangling = || Some(file.parent()?.join(file.read_link().ok()?));
    let target = file.canonicalize().ok().or_else(dangling).unwrap_or_else(|| file.to_owned());
    create_dirs(parent(&target))?;
    let write = || {
        let mut draft = tempfile::Builder::new().make_in(parent(&target), |path| File::create_new(path))?;
        if let Ok(existing) = target.metadata() {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        fault::point("rename")?;
        Ok::<_, std::io::Error>(draft.persist(&target)?)
    };
    write().map(drop).at("write", &target)
}
