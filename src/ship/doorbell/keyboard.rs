//! Typing into a pane: only where it is known to be safe, one line, and never Escape or Ctrl-C.
//!
//! At a dialog, Enter approves whatever is being asked. In a draft, our line would be joined to a
//! person's and sent. At a shell prompt it would be run.

use std::time::Duration;

use crate::base::process::Process;
use crate::base::{text, time};
use crate::driver;
use crate::harness::{Harness, Screen};
use crate::hub::lock;
use crate::hub::settings::Settings;
use crate::mux::Pane;
use crate::ship::ShipError;
use crate::unit::{Handle, Roster, Unit};

/// Harnesses take an Enter that comes sooner than this for part of the paste.
const PAUSE: Duration = Duration::from_millis(300);
/// How long a submitted line may take to leave the input box.
const CONFIRM: Duration = Duration::from_secs(3);
/// The longest message that may be typed, in characters. A harness may take more for a pasted document.
const MAX_MESSAGE: usize = 600;

/// Types `message`. The sender's name goes first, so that it cannot act as a `!` or `/` command.
pub fn say(roster: Roster, unit: &Unit, sender: &Handle, message: &str) -> Result<(), ShipError> {
    if message.trim().is_empty() || message.chars().count() > MAX_MESSAGE {
        return Err(ShipError::MessageLength { most: MAX_MESSAGE });
    }
    let message = text::clip(message, usize::MAX);
    // A last word like `@file` would open a completion menu, which takes the Enter.
    let opens_menu = message.rsplit(' ').next().is_some_and(|word| word.contains(['@', '$']));
    submit(roster, unit, &format!("[{sender}] {message}{}", if opens_menu { " ." } else { "" }))
}

/// Types the harness's own command for resetting its context.
pub fn clear(roster: Roster, unit: &Unit) -> Result<(), ShipError> {
    let reset = unit.harness.and_then(|harness| harness.traits().reset);
    submit(roster, unit, reset.ok_or_else(|| ShipError::NoReset(unit.handle.clone()))?)?;
    // The reset ends by emptying the input box, and would take with it a ring typed meanwhile.
    let is_fresh = || {
        unit.conversation.is_none()
            || unit.looks_cleared() == Some(true)
            || roster.get(&unit.id).ok().flatten().is_some_and(|now| now.conversation != unit.conversation)
    };
    time::poll(2 * CONFIRM, || is_fresh().then_some(()));
    std::thread::sleep(PAUSE);
    Ok(())
}

/// Types `line` and Enter. An ACP agent has no keyboard, and is given it as a prompt.
pub(super) fn submit(roster: Roster, unit: &Unit, line: &str) -> Result<(), ShipError> {
    let refuse = |why: &str| Err(ShipError::NotTyped { handle: unit.handle.clone(), why: why.to_owned() });
    if unit.is_prompted() {
        let is_queued = driver::say(roster, &unit.id, line)?;
        return if is_queued { Ok(()) } else { refuse("it has not yet read the last line that was typed") };
    }
    let pane = unit.interactive_pane().ok_or_else(|| ShipError::NoPane(unit.handle.clone()))?;
    if !Settings::load(roster.hub, None)?.doorbell_typing {
        return refuse("the setting doorbell.typing is off");
    }
    let _lock = roster.hub.lock(&format!("keyboard-{}", unit.id), lock::BRIEF)?;
    let backend = pane.backend();
    if !has_keyboard(unit, pane)? {
        return refuse("its pane may be at a shell or another prompt, which would act on the line");
    }
    if unit.harness.is_none_or(|harness| harness == Harness::Shell) {
        backend.paste(pane, line)?;
        return Ok(backend.enter(pane)?);
    }
    match unit.screen() {
        Screen::Idle => {}
        Screen::Draft(_) => return refuse("somebody has a draft in its input box"),
        Screen::Working => return refuse("it is in the middle of a turn"),
        Screen::Dialog(asking) => return refuse(&format!("it is at a dialog that {asking}")),
        Screen::Unknown => return refuse("its screen is not one that is known to be idle"),
    }
    backend.paste(pane, line)?;
    std::thread::sleep(PAUSE);
    // A dialog may have opened, or a person started typing, during the pause.
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    match unit.screen() {
        Screen::Dialog(_) => return Err(ShipError::Unconfirmed(unit.handle.clone())),
        Screen::Draft(typed) if squeezed(&typed) != squeezed(line) => {
            return Err(ShipError::Unconfirmed(unit.handle.clone()));
        }
        _ => {}
    }
    let before = (roster.last_seen(unit), unit.screen());
    let pressed = backend.enter(pane);
    let taken = || {
        let screen = unit.screen();
        let moved = screen != before.1 && !matches!(screen, Screen::Draft(_) | Screen::Unknown);
        (moved || roster.last_seen(unit) != before.0).then_some(())
    };
    pressed
        .ok()
        .and_then(|()| time::poll(CONFIRM, taken))
        .ok_or_else(|| ShipError::Unconfirmed(unit.handle.clone()))
}

/// Whether what is typed in the pane will reach the unit's own program.
fn has_keyboard(unit: &Unit, pane: &Pane) -> Result<bool, ShipError> {
    // This fails where the multiplexer cannot be reached, which is not the same as "no".
    let glance = pane.backend().glance(pane)?;
    // An interactive shell takes the terminal away from the process group that it was started in.
    let is_agent = unit.harness.is_some_and(|harness| harness != Harness::Shell);
    let in_front = unit
        .processes
        .first()
        .or(unit.agent.as_ref())
        .map_or(is_agent && !glance.at_shell, Process::has_terminal);
    // A plain command may hold a shell of its own, or be asking a question.
    Ok(in_front && (is_agent || !glance.prompting))
}
