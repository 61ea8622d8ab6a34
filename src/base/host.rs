//! Which machine this is, and which run of it.

use std::fs;
use std::sync::LazyLock;

use super::exec::Exec;

/// The name that the owner gave a Mac. Its host name is whatever the network last called it.
const MAC_NAME: [&str; 3] = ["/usr/sbin/scutil", "--get", "LocalHostName"];
/// Made at each boot. Times of boot are moved whenever the clock is set.
const MAC_BOOT: [&str; 3] = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"];

/// The machine's name.
pub fn name() -> String {
    static NAME: LazyLock<String> = LazyLock::new(|| name_on(std::env::consts::OS, ask));
    NAME.clone()
}

/// A value that changes at each boot, and only then; `None` where the system hides it.
pub fn boot() -> Option<&'static str> {
    static BOOT: LazyLock<Option<String>> = LazyLock::new(|| boot_on(std::env::consts::OS, ask));
    BOOT.as_deref()
}

/// Whether `stored` is a value that [`boot`] could give. An earlier release stored a time on macOS.
pub fn is_boot_id(stored: &str) -> bool {
    stored.parse::<i64>().is_err()
}

fn name_on(system: &str, ask: impl Fn(&[&str]) -> Option<String>) -> String {
    let given = if system == "macos" { ask(&MAC_NAME) } else { None };
    given.unwrap_or_else(|| rustix::system::uname().nodename().to_string_lossy().into_owned())
}

fn boot_on(system: &str, ask: impl Fn(&[&str]) -> Option<String>) -> Option<String> {
    match system {
        "macos" => ask(&MAC_BOOT),
        _ => Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned()),
    }
}

fn ask(words: &[&str]) -> Option<String> {
    let (program, args) = words.split_first()?;
    Exec::new(program).args(args).text().ok()
}

/// The space in which process ids have their meaning. A sandbox has one of its own.
pub fn pid_space() -> Option<&'static str> {
    static SPACE: LazyLock<Option<String>> =
        LazyLock::new(|| Some(fs::read_link("/proc/self/ns/pid").ok()?.to_string_lossy().into_owned()));
    SPACE.as_deref()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mac_is_known_by_neither_its_host_name_nor_a_time() {
        let mac = |words: &[&str]| match words.last() {
            Some(&"LocalHostName") => Some("Adas-Mac".to_owned()),
            Some(&"kern.bootsessionuuid") => Some("5E1F-0C".to_owned()),
            _ => None,
        };
        assert_eq!(name_on("macos", mac), "Adas-Mac");
        assert_eq!(boot_on("macos", mac).as_deref(), Some("5E1F-0C"));
        assert_eq!(boot_on("macos", |_| None), None);
    }
}
