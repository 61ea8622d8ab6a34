//! Looking after a hub: checking it, removing what is old, and merging another into it.

pub mod doctor;
pub mod gc;
pub mod migrate;
