//! `legion hook`, `legion mail hook` and `legion hook wait`.
//!
//! A harness takes exit 2, and one of them any exit above 1, as an order to block. So these are parsed
//! by hand, ahead of the argument tree: that is quicker, and no mistake in them is a usage error.

use std::io::{BufReader, IsTerminal, Read, Write};
use std::process::ExitCode;
use std::sync::Arc;

use nix::unistd::alarm;
use rustix::event::{PollFd, PollFlags, Timespec};
use serde::Deserialize;
use serde_json::{Value, json};
use signal_hook::consts::SIGALRM;

use crate::base::name::Word;
use crate::cli::environment;
use crate::harness::Harness;
use crate::hook::{self, Origin};
use crate::hub::Hub;
use crate::ship::doorbell::{self, waiter};
use crate::unit::Roster;
use crate::unit::activity::Activity;
use crate::workflow::recovery;

/// Well within the 10 s that a harness allows.
const DEADLINE_SECONDS: u32 = 3;
const MAX_PAYLOAD: u64 = 16 << 20;
/// How long a hook that may have no payload waits to see whether it has.
const GRACE: Timespec = Timespec { tv_sec: 0, tv_nsec: 300_000_000 };

// The arguments, for the help and the completions; [`intercept`] is what reads them.
#[derive(clap::Args, Default)]
pub struct Hook {
    /// `wait` is a harness's background waiter, which exits 2 to wake it
    #[arg(value_parser = ["wait"])]
    mode: Option<String>,
    /// The harness that is calling [default: told from the payload]
    #[arg(long)]
    harness: Option<String>,
    /// The event, where there is no payload to name it
    #[arg(long)]
    event: Option<String>,
    /// Deliver mail and record status, and do no more
    #[arg(long)]
    mail_only: bool,
    /// This is the plugin's definition, which stands down wherever the settings or a spawn give another
    #[arg(long)]
    plugin: bool,
    #[arg(skip)]
    space: Option<String>,
    #[arg(skip)]
    payload_is_optional: bool,
}

/// Runs the hook, if that is what the command line asks for.
pub fn intercept() -> Option<ExitCode> {
    let hook = Hook::parse(std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()))?;
    Some(hook.run())
}

impl Hook {
    fn parse(mut args: impl Iterator<Item = String>) -> Option<Self> {
        let mut hook = Self::default();
        let mut words = Vec::new();
        while let Some(arg) = args.next() {
            let (flag, attached) =
                arg.split_once('=').map_or((&*arg, None), |(flag, value)| (flag, Some(value.to_owned())));
            let value = || attached.or_else(|| args.next());
            match flag {
                "--help" | "-h" => return None,
                "--harness" => hook.harness = value(),
                "--event" => hook.event = value(),
                "--space" | "--root" => hook.space = value(),
                "--format" => drop(value()),
                "--mail-only" => hook.mail_only = true,
                "--plugin" => hook.plugin = true,
                _ if flag.starts_with('-') => {}
                _ => words.push(arg),
            }
        }
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["hook", "wait", ..] => hook.mode = Some("wait".into()),
            ["hook", ..] => hook.payload_is_optional = hook.event.is_some(),
            ["mail", "hook", ..] => hook.payload_is_optional = true,
            _ => return None,
        }
        Some(hook)
    }

    /// For a spelling that reached the argument tree after all.
    pub fn run_quietly(self) -> crate::cli::Outcome {
        self.respond();
        Ok(())
    }

    fn run(self) -> ExitCode {
        let woken = self.respond().unwrap_or(false);
        ExitCode::from(if woken { 2 } else { 0 })
    }

    /// Returns whether the agent is to be woken. Every failure is silence, so that the agent goes on.
    fn respond(self) -> Option<bool> {
        let waiting = self.mode.is_some();
        let hub = Hub::at(environment::hub_root(self.space.as_ref().map(AsRef::as_ref)).ok()?);
        let keeps_a_waiter = |harness: Harness| harness.dialect().keeps_a_waiter(&environment::variable);
        if (waiting && !Harness::agents().any(keeps_a_waiter)) || !(hub.exists().ok()? || self.plugin) {
            return None;
        }
        // Unlike a thread that keeps watch, an alarm costs nothing until it rings.
        signal_hook::flag::register_conditional_shutdown(SIGALRM, 0, Arc::new(true.into())).ok()?;
        alarm::set(DEADLINE_SECONDS);

        let env = environment::hook_surroundings();
        let declared = self.harness.as_deref().and_then(Harness::from_word);
        let (harness, event) = match read_payload(self.payload_is_optional || waiting)? {
            Some(mut payload) => {
                if let (None, Some(event)) = (payload.get("hook_event_name"), self.event) {
                    payload["hook_event_name"] = event.into();
                }
                let harness = Harness::of_payload(&payload, declared);
                (harness, harness.dialect().event(&payload)?)
            }
            None if waiting || self.payload_is_optional => {
                let name = self.event.as_deref().unwrap_or(if waiting { "Stop" } else { "SessionStart" });
                let payload = json!({"hook_event_name": name});
                let likely = declared.or(env.harness).into_iter().chain(Harness::agents());
                likely.into_iter().find_map(|harness| Some((harness, harness.dialect().event(&payload)?)))?
            }
            None => return None,
        };
        let roster = Roster::of(&hub);
        let origin = Origin {
            harness,
            env,
            mail_only: self.mail_only,
            plugin: self.plugin,
            home: environment::home(),
        };
        if self.plugin {
            let settings = environment::settings_in_force(&harness.dialect().hook_file()?, &origin.env.cwd);
            (!hook::is_defined_elsewhere(roster, &origin, settings)).then(|| hub.create().ok())??;
        }
        recovery::catch_up(&hub);
        if waiting {
            let unit = hook::unit(roster, &origin, &event).ok()??;
            if !keeps_a_waiter(harness) || event.subagent || unit.is_prompted() {
                return None;
            }
            let activity = if event.background { Activity::Background } else { Activity::Idle };
            roster.set_activity(&unit.id, &activity).ok()?;
            alarm::cancel();
            let line = waiter::wait(roster, &unit.id).ok()??;
            return Some(writeln!(std::io::stderr(), "{line}").is_ok());
        }
        if let Ok(Some(reply)) = hook::handle(roster, &origin, &event) {
            let _ = writeln!(std::io::stdout(), "{}", harness.dialect().reply(&event, &reply));
        }
        if doorbell::retry_is_due(roster) {
            hook::leave_to_another(&hub, &["retry-rings"])?;
        }
        Some(false)
    }
}

/// `None` for input that is not a payload, and `Some(None)` for no input at all.
fn read_payload(optional: bool) -> Option<Option<Value>> {
    let stdin = std::io::stdin();
    let silent = || rustix::event::poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&GRACE)) == Ok(0);
    if stdin.is_terminal() || (optional && silent()) {
        return Some(None);
    }
    // This stops at the closing brace, so it does not matter whether the harness closes the pipe.
    let mut reader = serde_json::Deserializer::from_reader(BufReader::new(stdin.lock().take(MAX_PAYLOAD)));
    match Value::deserialize(&mut reader) {
        Ok(payload) => payload.is_object().then_some(Some(payload)),
        Err(error) => (error.is_eof() && error.column() == 0).then_some(None),
    }
}
