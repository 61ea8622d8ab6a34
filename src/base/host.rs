//! Which machine this is, and which run of it.

use std::fs;
use std::sync::LazyLock;

/// The machine's name.
pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// A value that changes at each boot; `None` where the system hides it.
pub fn boot() -> Option<&'static str> {
    static BOOT: LazyLock<Option<String>> = LazyLock::new(|| {
        if cfg!(target_os = "linux") {
            Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned())
        } else {
            // The device filesystem is made anew by each boot.
            let made = fs::metadata("/dev").ok()?.created().ok()?;
            Some(super::time::Time::from(made).millis().to_string())
        }
    });
    BOOT.as_deref()
}

/// The space in which process ids have their meaning. A sandbox has one of its own.
pub fn pid_space() -> Option<&'static str> {
    static SPACE: LazyLock<Option<String>> =
        LazyLock::new(|| Some(fs::read_link("/proc/self/ns/pid").ok()?.to_string_lossy().into_owned()));
    SPACE.as_deref()
}
