//! Copying our own programs to a host.

use std::path::Path;
use std::time::Duration;

use super::dial::PROGRAMS;
use crate::base::host::{Host, HostError};
use crate::base::process::exec::ExecError;

const TIMEOUT: Duration = Duration::from_secs(600);
/// It begins the line that is ours, among whatever a login prints.
const MARK: &str = "legion-says ";

/// Puts each of `programs` in the user's own folder of programs, if it is seen to run there. Returns that folder.
pub fn install(host: &Host, programs: &[&Path]) -> Result<String, HostError> {
    let system = rustix::system::uname();
    let ours = format!("{} {}", system.sysname().to_string_lossy(), system.machine().to_string_lossy());
    let theirs = ask(host, "true", "$(uname -sm)", Vec::new())?;
    if theirs != ours {
        return Err(HostError::Platform { theirs, ours });
    }
    let mut folder = String::new();
    for program in programs {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let script = format!(
            "mkdir -p \"{PROGRAMS}\" && cd \"{PROGRAMS}\" && trap 'rm -f .{name}.$$' EXIT && cat >.{name}.$$ && \
             chmod 755 .{name}.$$ && ./.{name}.$$ --version && mv -f .{name}.$$ {name}"
        );
        folder = ask(host, &script, PROGRAMS, std::fs::read(program).map_err(HostError::failed)?)?;
    }
    Ok(folder)
}

/// Runs `script` on `input`, and returns what the shell then makes of `words`.
fn ask(host: &Host, script: &str, words: &str, input: Vec<u8>) -> Result<String, HostError> {
    let script = format!("{script} && echo && echo \"{MARK}{words}\"");
    let said = host.run(&script).input(input).within(TIMEOUT).text().map_err(|error| match error {
        ExecError::Failed { code: Some(255), said, .. } => HostError::Unreachable { said },
        other => HostError::failed(other),
    })?;
    let answer = said.lines().rev().find_map(|line| line.strip_prefix(MARK)).map(str::to_owned);
    answer.ok_or(HostError::Garbled { line: said })
}
