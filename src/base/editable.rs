//! Python's editable installs: the files in an environment that point at a project's source.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How much of a file is looked at. A `.pth` file may also be a model's weights.
const HEAD_BYTES: u64 = 64 << 10;

/// Whether Python's installers use a file of this name to point at a project's source.
pub fn is_record(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_finder = name.starts_with('_') && name.contains("editable") && name.ends_with(".py");
    is_finder || name.ends_with(".pth") || name.ends_with(".egg-link")
}

/// The records of the environment at `prefix`, which is the folder that holds its `bin`.
pub fn records_under(prefix: &Path) -> Vec<PathBuf> {
    let pattern = format!("{}/lib/*/*-packages", glob::Pattern::escape(&prefix.to_string_lossy()));
    let folders = glob::glob(&pattern).into_iter().flatten().flatten();
    let files = folders.filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    files.map(|file| file.path()).filter(|file| is_record(file)).collect()
}

/// Each line of `record`, and each quoted string in it, that may be a path.
pub fn named_paths(record: &Path) -> Vec<PathBuf> {
    let text = head(record).unwrap_or_default();
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let pieces = lines.flat_map(|line| line.split(['\'', '"']).chain([line]));
    pieces.filter(|piece| piece.starts_with('/') || piece.starts_with("../")).map(PathBuf::from).collect()
}

/// The folders in which `record` has Python look for modules. A finder names the modules themselves.
pub fn import_folders(record: &Path) -> Vec<PathBuf> {
    let is_finder = record.extension().is_some_and(|extension| extension == "py");
    let folder = |path: PathBuf| if is_finder { path.parent().map(Path::to_owned) } else { Some(path) };
    named_paths(record).into_iter().filter_map(folder).collect()
}

/// The start of `file`, as text.
pub fn head(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(file).ok()?.take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
