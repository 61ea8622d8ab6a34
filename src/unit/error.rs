//! What can go wrong with naming, registering or acting as a unit.

use super::{Handle, UnitId};
use crate::base::name::BadName;
use crate::base::text::{clip, commas, suggestion};
use crate::base::time::Time;
use crate::hub::HubError;

/// Why a unit could not be found, registered or acted as.
#[derive(Debug, thiserror::Error)]
pub enum UnitError {
    #[error("no unit is called \"{}\"{}", clip(.name, 80), suggestion(.near))]
    Unknown { name: String, near: Vec<String> },
    #[error("\"{name}\" could mean any of {}", commas(.candidates))]
    Ambiguous { name: String, candidates: Vec<String> },
    #[error("{handle} has exited; it was last seen at {at}")]
    Exited { handle: Handle, at: Time },
    #[error("the handle {handle} is held by {holder}")]
    HandleTaken { handle: Handle, holder: UnitId },
    #[error("\"{0}\" is reserved")]
    Reserved(String),
    #[error("you are not a registered unit")]
    Unregistered,
    #[error("$LEGION_UNIT is \"{}\", which names no unit", clip(.0, 80))]
    UnknownCaller(String),
    #[error("{handle} is on {host}, which this command does not reach")]
    Remote { handle: Handle, host: crate::base::host::HostName },
    #[error("{0} has not exited")]
    StillLive(Handle),
    #[error("{0} is not a shared inbox")]
    NotStanding(Handle),
    #[error("{0} is a shared inbox, and has no process")]
    Standing(Handle),
    #[error(transparent)]
    Refused(#[from] super::authority::Refusal),
    #[error(transparent)]
    Name(#[from] BadName),
    #[error(transparent)]
    Hub(#[from] HubError),
}
