//! Running the `notify` commands, which tell the person in charge that they are needed.

use std::io::{Seek, Write};
use std::path::Path;

use super::launch::Launch;
use crate::base::process::exec::Exec;
use crate::base::secrets;
use crate::base::text::{clip, inert};
use crate::hub::Hub;
use crate::hub::settings::Settings;
use crate::unit::{Party, Roster, variables};

/// One `notify` command, to run in `dir` if that is still there, and the text for its standard input. Much of `text` is an
/// agent's, so it is made inert.
pub fn command(hub: &Hub, line: &str, dir: &Path, text: &str) -> (Exec, String) {
    let text = inert(&secrets::mask_text(text));
    let shell = Exec::shell(line).dir(if dir.is_dir() { dir } else { hub.root() });
    (shell.env("FLEET_NEEDS", clip(&text, 2000)), text)
}

/// Tells of a question by `asker`, unless that is a run's ship, whose dispatcher does so.
pub fn asked(roster: Roster, asker: &Party, text: &str) {
    let Ok(Some(unit)) = roster.get(&asker.id) else { return };
    let is_dispatched =
        Launch::load(roster, &unit.id).ok().flatten().is_some_and(|launch| launch.turn_info.is_some());
    if !is_dispatched && !unit.is_standing() {
        send(roster.hub, unit.repository(), text);
    }
}

/// Starts the commands, and does not wait for them. They come from the primary checkout of `repository`, since an agent
/// may have edited the settings in its own worktree.
pub fn send(hub: &Hub, repository: Option<&Path>, text: &str) {
    for line in Settings::salvage(hub, repository).notify {
        let (shell, text) = command(hub, &line, repository.unwrap_or(hub.root()), text);
        let start = || {
            let mut input = tempfile::tempfile()?;
            input.write_all(text.as_bytes())?;
            input.rewind()?;
            shell.without(variables::withheld()).reading(input).detach()
        };
        hub.ok_or_warn(start().map_err(|error| format!("the notify command did not start: {error}")));
    }
}
