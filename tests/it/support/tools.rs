//! What `scripts/test-tools` installs.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The file at `path` among the tools.
pub fn tool(path: &str) -> Option<PathBuf> {
    Some(Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools").join(path)).filter(|file| file.exists())
}

/// Says that the calling test proves nothing without `what`, in a way that the test runner does not hide.
pub fn say_missing(what: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    writeln!(std::io::stderr().lock(), "\nNOT RUN: {test} needs {what}, which scripts/test installs")
        .unwrap();
}
