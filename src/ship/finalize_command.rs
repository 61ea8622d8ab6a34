//! What a launcher adds to its command at the last moment, because it must not be stored or outlive it.

use tempfile::TempDir;

use super::launch::Launch;
use crate::base::sandbox;
use crate::hub::{HubError, IoContext};
use crate::unit::Unit;

/// Completes the command line of `launch`. Returns a private folder that must last as long as the command.
pub(super) fn complete(unit: &Unit, launch: &mut Launch) -> Result<Option<TempDir>, HubError> {
    let scratch = || sandbox::scratch().at("write", &std::env::temp_dir());
    if let Some(writable) = &launch.confined_to {
        let scratch = scratch()?;
        let wrapper = sandbox::wrapper(scratch.path(), writable);
        launch.argv.splice(..0, wrapper.iter().map(|word| word.to_string_lossy().into_owned()));
        return Ok(Some(scratch));
    }
    // The user's settings may hold keys, so what is made of them goes on no command line and not in the hub.
    let folders: Vec<_> = [unit.cwd.as_path()].into_iter().chain(unit.repository()).collect();
    let harness =
        unit.harness.filter(|harness| launch.argv.first().is_some_and(|own| own == harness.traits().program));
    let Some(combined) =
        harness.and_then(|harness| harness.dialect().combined_settings(&launch.argv, &folders))
    else {
        return Ok(None);
    };
    let scratch = scratch()?;
    let file = scratch.path().join("settings.json");
    std::fs::write(&file, combined.text).at("write", &file)?;
    launch.argv = combined
        .argv
        .into_iter()
        .map(|word| word.unwrap_or_else(|| file.to_string_lossy().into_owned()))
        .collect();
    Ok(Some(scratch))
}
