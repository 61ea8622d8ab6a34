//! How the things that several commands print are shown. The JSON keys here are a contract.

pub mod message;
pub mod unit;
