//! How the things that several commands print are shown. The JSON keys here are a contract.

pub mod agent;
pub mod decision;
pub mod gov;
pub mod message;
pub mod need;
pub mod receipt;
pub mod team;
pub mod unit;
pub mod usage;
