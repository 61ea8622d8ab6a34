//! How many model tokens a unit has used, by its harness's own transcripts.

use std::path::{Path, PathBuf};

use super::{Roster, UnitId};
use crate::base::name::digest;
use crate::harness::transcript;
use crate::hub::index::Pointer;
use crate::hub::{HubError, files};

const DIRECTORY: &str = "transcripts";

impl Roster<'_> {
    pub fn note_transcript(&self, id: &UnitId, file: &Path) -> Result<(), HubError> {
        let file = file.to_string_lossy();
        Pointer::at(self.file(id, DIRECTORY).join(digest(&*file))).put(&file)
    }

    /// Over all its conversations. `None` if no transcript says.
    pub fn tokens(&self, id: &UnitId) -> Option<u64> {
        let (harness, dir) = (self.get(id).ok()??.harness?, self.file(id, DIRECTORY));
        let files = files::names(&dir)
            .ok()?
            .into_iter()
            .filter_map(|name| Pointer::at(dir.join(name)).get::<PathBuf>());
        files.filter_map(|file| transcript::total(harness, &file)).reduce(u64::saturating_add)
    }
}
