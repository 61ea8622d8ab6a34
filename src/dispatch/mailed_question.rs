//! A question that a run's ship has mailed to the Council. Once the ship waits for the answer, its task is blocked on
//! it, as if it had asked with `task block`: so it holds no seat, and is started again with the answer.

use crate::hub::HubError;
use crate::mail::{Inbox, Message};
use crate::team::store::{TeamError, Teams};
use crate::team::{Assignment, AssignmentState, Command, Team};
use crate::unit::{Roster, UnitId};

/// Blocks the task of `ship` on what it has mailed the Council in this turn, and had no reply to. Returns whether
/// there was any such mail.
pub fn put_to_the_council(teams: Teams, team: &Team, ship: &UnitId) -> Result<bool, TeamError> {
    let running =
        team.assignment_of(ship).filter(|(_, assignment)| assignment.state == AssignmentState::Running);
    let Some((task, assignment)) = running else { return Ok(false) };
    let asked = unanswered(teams.roster, assignment)?;
    if asked.is_empty() {
        return Ok(false);
    }
    let words: Vec<&str> = asked
        .iter()
        .flat_map(|message| message.subject.iter().chain([&message.body]))
        .map(|text| text.trim())
        .collect();
    let words = words.join("\n");
    let reason = words[..words.floor_char_boundary(8 << 10)].to_owned();
    let block = Command::Block { task: task.id().clone(), reason, options: Vec::new() };
    match teams.change(team.id(), &assignment.ship, |_| Ok(block)) {
        Err(TeamError::Refused { .. }) => return Ok(false),
        changed => changed?,
    };
    for message in asked {
        Inbox::of(teams.roster.hub, &UnitId::council()).ack(&message.id)?;
    }
    Ok(true)
}

fn unanswered(roster: Roster, assignment: &Assignment) -> Result<Vec<Message>, HubError> {
    let inbox = Inbox::of(roster.hub, &UnitId::council());
    let unread = inbox.unread()?.into_iter().filter_map(|(id, state)| inbox.load_or_warn(&id, state));
    let is_from_this_turn =
        |message: &Message| message.from.id == assignment.ship.id && message.sent_at >= assignment.since;
    let mut asked: Vec<Message> = unread.map(|(message, _)| message).filter(is_from_this_turn).collect();
    if !asked.is_empty() {
        let received =
            Inbox::of(roster.hub, &assignment.ship.id).page(&Default::default(), false, usize::MAX)?.messages;
        let answers = |reply: &Message, question: &Message| {
            reply.from.id.is_council() && reply.sent_at >= question.sent_at
        };
        asked.retain(|question| !received.iter().any(|(reply, _)| answers(reply, question)));
    }
    Ok(asked)
}
