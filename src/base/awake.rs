//! Keeping a Mac from going to sleep while it has work to do.

use std::process::{Child, Stdio};

use super::process::exec::Exec;

/// The machine stays awake until this is dropped, or this program ends. Closing a laptop's lid still puts it to sleep.
pub struct Awake(Child);

impl Awake {
    /// `None` on a system with no `caffeinate`.
    pub fn hold() -> Option<Self> {
        let mut command =
            Exec::new("caffeinate").args(["-i", "-w", &std::process::id().to_string()]).into_command();
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok().map(Self)
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
