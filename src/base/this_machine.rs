//! Which machine this is, and which run of it.

use std::fs;
use std::sync::LazyLock;

use super::name::digest;

/// The machine's name, for people. It may change at any time, as a Mac's does with its network.
pub fn name() -> String {
    static NAME: LazyLock<String> =
        LazyLock::new(|| rustix::system::uname().nodename().to_string_lossy().into_owned());
    NAME.clone()
}

/// What the machine is known by whatever it is called; `None` where it has no such id, as in some containers.
pub fn id() -> Option<&'static str> {
    static ID: LazyLock<Option<String>> = LazyLock::new(|| {
        let id = machine_uid::get().ok().filter(|id| !id.is_empty())?;
        // The id itself is not to be published.
        Some(format!("{:.16}", digest(format!("legion {id}"))))
    });
    ID.as_deref()
}

/// A value that changes at each boot, and only then; `None` where the system hides it.
pub fn boot() -> Option<&'static str> {
    static BOOT: LazyLock<Option<String>> = LazyLock::new(read_boot);
    BOOT.as_deref()
}

#[cfg(target_os = "macos")]
fn read_boot() -> Option<String> {
    use sysctl::Sysctl;
    sysctl::Ctl::new("kern.bootsessionuuid").and_then(|key| key.value_string()).ok()
}

#[cfg(not(target_os = "macos"))]
fn read_boot() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned())
}

/// The space in which process ids have their meaning. A sandbox has one of its own.
pub fn pid_space() -> Option<&'static str> {
    static SPACE: LazyLock<Option<String>> =
        LazyLock::new(|| Some(fs::read_link("/proc/self/ns/pid").ok()?.to_string_lossy().into_owned()));
    SPACE.as_deref()
}
