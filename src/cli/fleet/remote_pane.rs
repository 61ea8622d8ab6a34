//! Going to the pane of a ship that is on another machine.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::base::process::exec::Exec;
use crate::base::text::command_line;
use crate::cli::output::{Format, View};
use crate::cli::{Context, Outcome, Problem};
use crate::unit::{Remote, Unit};

/// Opens it in this terminal. For a script, it prints the command that would.
pub fn open(cx: &Context, unit: &Unit, remote: &Remote) -> Outcome {
    let words = words(unit, remote)?;
    if cx.out.format != Format::Table {
        let line = command_line(&words);
        return cx
            .show(View::text(json!({"handle": unit.handle, "host": remote.host, "command": line}), line));
    }
    if command(unit, remote)?
        .status()
        .map_err(|error| Problem::failed("io", format!("cannot run ssh: {error}")))?
        .success()
    {
        Ok(())
    } else {
        Err(Problem::quiet(1))
    }
}

/// What takes over the terminal until the person detaches.
pub fn command(unit: &Unit, remote: &Remote) -> Result<Command, Problem> {
    let mut words = words(unit, remote)?.into_iter();
    let mut attach = Exec::new(words.next().unwrap_or_default()).args(words).into_command();
    attach.stdin(Stdio::inherit());
    Ok(attach)
}

fn words(unit: &Unit, remote: &Remote) -> Result<Vec<String>, Problem> {
    remote.attach_command().filter(|_| unit.exited_at().is_none()).ok_or_else(|| {
        Problem::failed(
            "no-pane",
            format!(
                "{} has no pane that ssh can reach; it is in {} on {}",
                unit.handle,
                unit.cwd.display(),
                remote.host
            ),
        )
        .hint(format!("legion unit read {}", unit.handle))
    })
}
