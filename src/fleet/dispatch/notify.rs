//! Running the Council's `notify` commands.

use std::path::Path;
use std::time::Duration;

use crate::base::exec::Exec;
use crate::base::text::{clip, inert};
use crate::hub::Hub;
use crate::team::TeamId;

const PATIENCE: Duration = Duration::from_secs(60);

/// Gives `text` to each of `commands`, run in `dir` if that is still there. Much of it is an agent's, so it is made inert.
pub(super) fn send(hub: &Hub, commands: &[String], dir: &Path, team: &TeamId, text: &str) {
    let text = inert(&crate::base::secrets::mask_text(text));
    for command in commands {
        let shell = Exec::shell(command).dir(if dir.is_dir() { dir } else { hub.root() });
        let shell = shell.env("LEGION_TEAM", team.as_str()).env("FLEET_NEEDS", clip(&text, 2000));
        let sent = shell.input(text.as_bytes()).within(PATIENCE).run();
        hub.tolerate(sent.map_err(|error| format!("the notify command: {error}")));
    }
}
