//! Replaying a journal against the rules, and against the files that it speaks of.

use super::{Entry, TeamError, Teams};
use crate::checks::Receipts;
use crate::git::Checkout;
use crate::mail::{Inbox, Message};
use crate::team::text::envelope;
use crate::team::{Command, Event, Submission, Team, TeamId, plan, rules};

/// How many lines were audited, and where the journal departs from the rules.
pub struct Audit {
    pub entries: usize,
    pub faults: Vec<String>,
}

/// Decides each command of the journal again, and compares what was stored. A line that other rules decided is
/// held only to legal moves, and to its receipts and commits.
pub fn audit(teams: Teams, id: &TeamId) -> Result<Audit, TeamError> {
    let entries: Vec<Entry<Command, Vec<Message>>> = teams.entries(id)?;
    let Some(Event::Formed(charter)) = entries.first().and_then(|entry| entry.events.first()) else {
        return Err(TeamError::Unknown(id.clone()));
    };
    let mut team = Team::new(*charter.clone());
    let stored = teams.follow(id, |_, _| {})?.ok_or_else(|| TeamError::Unknown(id.clone()))?;
    let checkout = stored.charter.repository.as_deref().and_then(Checkout::open_repository);
    let (mut faults, mut derailed, mut version) = (Vec::new(), false, 0);
    for (entry, line) in entries.iter().zip(1..) {
        let mut fault = |what: String| faults.push(format!("line {line}: {what}"));
        // A line cannot escape by claiming older rules than the one before it.
        version = entry.rules.max(version);
        if version != rules::VERSION {
            for refusal in entry.events.iter().filter_map(|event| rules::require_legal(&team, event).err()) {
                fault(format!("the rule {} forbids it: {refusal}", refusal.rule()));
            }
            super::apply(&mut team, entry.at, entry.events.clone());
        } else if !derailed {
            // After the first line that the rules would not have written, the rest prove nothing.
            let replayed = rules::step(&mut team, &entry.by, entry.at, &entry.command);
            derailed = !replayed.as_ref().is_ok_and(|given| *given == entry.events);
            match replayed {
                Err(refusal) => fault(format!("the rule {} forbids it: {refusal}", refusal.rule())),
                Ok(_) if derailed => fault("its events are not the ones that the rules give".to_owned()),
                Ok(_) => {}
            }
        }
        for event in &entry.events {
            if let Event::Submitted { submission, .. } = event {
                for each in submission_faults(teams, submission, checkout.as_ref()) {
                    fault(each);
                }
            }
        }
        // Once a team has ended, its mail may have been collected.
        for message in entry.mail.iter().filter(|_| !teams.file(id, "envelope.md").exists()) {
            for party in message.to.iter().filter(|party| {
                !matches!(Inbox::of(teams.roster.hub, &party.id).state(&message.id), Ok(Some(_)))
            }) {
                fault(format!("message {} is missing from the inbox of {}", message.id, party.handle));
            }
        }
    }
    if teams.load(id)?.is_some_and(|cached| cached != stored) {
        faults.push(
            "the checkpoint is not what the journal gives: `legion doctor --repair` discards it".to_owned(),
        );
    }
    let read = |name| std::fs::read_to_string(teams.file(id, name)).unwrap_or_default();
    if read("tasks.yaml") != plan::task_list(&stored) {
        faults.push("tasks.yaml is not what the journal gives".to_owned());
    }
    if stored.ended.is_some() {
        faults.extend(
            envelope::check::faults(&read("envelope.md")).iter().map(|fault| format!("envelope.md: {fault}")),
        );
    }
    Ok(Audit { entries: entries.len(), faults })
}

fn submission_faults(teams: Teams, work: &Submission, checkout: Option<&Checkout>) -> Vec<String> {
    let receipts = Receipts::of(teams.roster.hub);
    let mut faults = Vec::new();
    if checkout.is_some_and(|checkout| checkout.content_of(&work.commit).ok().as_ref() != Some(&work.content))
    {
        faults
            .push(format!("commit {} is gone, or does not hold the submitted content", work.commit.short()));
    }
    for proof in &work.proofs {
        match receipts.get(&proof.receipt) {
            Ok(Some(receipt))
                if receipt.passed()
                    && receipt.content == work.content
                    && (&receipt.command, &receipt.command_hash) == (&proof.command, &proof.command_hash) =>
            {
                faults.extend(receipts.log(&receipt).err().map(|error| error.to_string()));
            }
            _ => faults.push(format!(
                "receipt {} is gone, or does not show `{}` passing on that content",
                proof.receipt, proof.command
            )),
        }
    }
    faults
}
