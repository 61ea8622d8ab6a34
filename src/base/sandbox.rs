//! Confining what a command may write, through Landlock.
//!
//! A process can only confine itself, and for good. So the command is run through this same program,
//! which confines itself and then becomes the command. Reading, running and the network stay as they were.

use std::ffi::OsString;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::process::keeper::own_program;

/// The first argument that makes either program confine a command.
pub const FLAG: &str = "--internal-sandbox";

/// Writing to these stores nothing for good, and few programs run without them.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// Whether this kernel can confine a command.
pub fn is_available() -> bool {
    kernel::ruleset().is_ok()
}

/// A temporary folder that only this user can open.
pub fn scratch() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("legion-").permissions(Permissions::from_mode(0o700)).tempdir()
}

/// The words that, put before a command, let it write only under `writable`, and in `scratch` as its `TMPDIR`.
pub fn wrapper(scratch: &Path, writable: &[PathBuf]) -> Vec<OsString> {
    let head = [own_program().into(), FLAG.into(), scratch.into(), writable.len().to_string().into()];
    head.into_iter().chain(writable.iter().map(OsString::from)).collect()
}

/// A path as a plan lists it, where `~` is the home directory and others start from `dir`. Only what exists can
/// be granted, so one that is missing is made as a folder.
pub fn provide(listed: &Path, dir: &Path, home: Option<&Path>) -> PathBuf {
    let path = listed
        .strip_prefix("~")
        .ok()
        .zip(home)
        .map_or_else(|| dir.join(listed), |(rest, home)| home.join(rest));
    // This fails for a file. If it fails otherwise, the command's own write will say why.
    let _ = std::fs::create_dir_all(&path);
    path
}

/// The wrapper's side, given the words after [`FLAG`]. It returns only if the command was not run.
pub fn enter(words: &[OsString], home: Option<&Path>) -> io::Error {
    let parts = || {
        let [scratch, count, rest @ ..] = words else { return None };
        let (writable, command) = rest.split_at_checked(count.to_str()?.parse().ok()?)?;
        Some((scratch, writable, command.split_first()?))
    };
    let Some((scratch, writable, (program, args))) = parts() else {
        return io::ErrorKind::InvalidInput.into();
    };
    let listed: Vec<_> = writable.iter().map(|path| provide(Path::new(path), Path::new("."), home)).collect();
    let variables = super::toolchain::cache_variables(&listed);
    let granted = listed.iter().cloned().chain([scratch.into()]).chain(DEVICES.map(PathBuf::from));
    match kernel::confine(granted) {
        Ok(()) => Command::new(program).args(args).env("TMPDIR", scratch).envs(variables).exec(),
        Err(error) => error,
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::io;
    use std::path::PathBuf;

    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
        path_beneath_rules,
    };

    /// Before this version no file could be moved between folders, as mail and git's objects are.
    const OLDEST: ABI = ABI::V2;
    /// This one adds truncation. Later ones govern devices and sockets, which are not ours to confine.
    const FULLEST: ABI = ABI::V3;

    pub fn ruleset() -> io::Result<RulesetCreated> {
        let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let required = required.handle_access(AccessFs::from_write(OLDEST));
        let wanted = required.and_then(|rules| {
            rules.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::from_write(FULLEST))
        });
        wanted.and_then(Ruleset::create).map_err(|_| io::Error::other("this kernel has no Landlock"))
    }

    pub fn confine(writable: impl Iterator<Item = PathBuf>) -> io::Result<()> {
        let rules = ruleset()?.add_rules(path_beneath_rules(writable, AccessFs::from_write(FULLEST)));
        rules.and_then(RulesetCreated::restrict_self).map(drop).map_err(io::Error::other)
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    use std::io;
    use std::path::PathBuf;

    pub fn ruleset() -> io::Result<()> {
        Err(io::Error::other("only Linux has Landlock"))
    }

    pub fn confine(_: impl Iterator<Item = PathBuf>) -> io::Result<()> {
        ruleset()
    }
}
