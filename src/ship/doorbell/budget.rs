//! The limit on how often one unit may wake another. Without it, agents that answer every message
//! would keep each other running all night.

use std::time::Duration;

use crate::base::time::Time;
use crate::hub::settings::Settings;
use crate::hub::{files, lock};
use crate::mail::{Draft, Label, outbox};
use crate::ship::ShipError;
use crate::unit::{Party, Roster, Unit};

const WINDOW: Duration = Duration::from_secs(600);
/// The Council hears of spent budgets at most this often.
const QUIET: Duration = Duration::from_secs(3600);

/// Counts a ring from `sender` to `reader`, or returns false if there have been too many.
pub(super) fn spend(roster: Roster, sender: &Party, reader: &Unit) -> Result<bool, ShipError> {
    if sender.id.is_council() {
        return Ok(true);
    }
    let hub = roster.hub;
    let allowed = Settings::load(hub, None)?.doorbell_budget;
    let _lock = hub.lock("ring-budget", lock::BRIEF)?;
    let tally = hub.pointer("budgets", &format!("{}/{}", sender.id, reader.id));
    let now = Time::now();
    let parse = |text: String| {
        text.split_once(' ')
            .and_then(|(since, used)| Some((Time::from_millis(since.parse().ok()?)?, used.parse().ok()?)))
    };
    let (since, used): (Time, u32) =
        tally.get().and_then(parse).filter(|(since, _)| since.age(now) < WINDOW).unwrap_or((now, 0));
    if used < allowed {
        tally.put(&format!("{} {}", since.millis(), used + 1))?;
        return Ok(true);
    }
    let notices = hub.set("notices");
    if files::modified(&notices.path("ring-budget")).is_none_or(|told| told.age(now) > QUIET) {
        let body = format!(
            "{} has rung {} {allowed} times in ten minutes, so its rings are being held back; other pairs may be too. \
             Their mail is still stored. If they are not in a loop, raise the setting doorbell.budget.",
            sender.handle, reader.handle
        );
        let draft = Draft {
            subject: Some("Agents may be in a mail loop".into()),
            kind: Label::like("ring_budget"),
            body,
            ..Draft::default()
        };
        outbox::store(hub, &draft.seal(Party::legion(), vec![Party::council()])?)?;
        notices.add("ring-budget")?;
    }
    Ok(false)
}
