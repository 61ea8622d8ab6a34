//! What travels with a frame, in either direction: a pack of commits, receipts, and files of evidence.

use std::fs::File;
use std::io::Write;

use super::protocol::Attachment;
use super::transport::pipe::Bytes;
use crate::base::host::HostError;
use crate::base::name::digest;
use crate::checks::{ReceiptId, Receipts};
use crate::git::Checkout;
use crate::hub::Hub;
use crate::team::TeamId;
use crate::team::store::Teams;

/// The pieces of a pack that have arrived.
#[derive(Default)]
pub struct Incoming(Option<File>);

impl Incoming {
    /// Adds the next.
    pub fn add(&mut self, Bytes(piece): Bytes) -> Result<(), HostError> {
        let file = self.0.take().map_or_else(tempfile::tempfile, Ok)?;
        Ok(self.0.insert(file).write_all(&piece)?)
    }

    /// Gives `repository` the pack, if there is one. See [`Checkout::unpack`].
    pub fn unpack(&mut self, repository: &Checkout, is_doubted: bool) -> Result<(), HostError> {
        Ok(self.0.take().map_or(Ok(()), |pack| repository.unpack(pack, is_doubted))?)
    }
}

impl Attachment {
    /// The receipt `id`, if it is here.
    pub fn receipt(hub: &Hub, id: &ReceiptId) -> Option<Self> {
        let receipts = Receipts::of(hub);
        let (receipt, log) = (receipts.get(id).ok()??, std::fs::read(receipts.log_file(id)).ok()?);
        Some(Self::Receipt(Box::new(receipt), Bytes(log)))
    }

    /// The file that a finding has cited, if it is here.
    pub fn evidence(teams: Teams, team: &TeamId, hash: &str) -> Option<Self> {
        std::fs::read(teams.evidence(team, hash)).ok().map(Bytes).map(Self::Evidence)
    }

    /// Keeps it, unless it is here already.
    pub fn store(&self, teams: Teams, team: &TeamId) -> Result<(), HostError> {
        Ok(match self {
            Self::Receipt(receipt, Bytes(log)) => Receipts::of(teams.roster.hub).import(receipt, log),
            Self::Evidence(Bytes(content)) => {
                teams.roster.hub.replace_verbatim(&teams.evidence(team, &digest(content)), content)
            }
        }?)
    }
}
