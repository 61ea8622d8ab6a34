//! How the things that several commands print are shown. The JSON keys here are a contract.

pub mod message;
pub mod receipt;
pub mod team;
pub mod unit;
