//! What every layer needs and none owns: names, text, time, processes.

pub mod awake;
pub mod capped_log;
pub mod editable;
pub mod ends;
pub mod exec;
pub mod family;
pub mod fault;
pub mod handover;
pub mod host;
pub mod inherited;
pub mod interrupt;
pub mod jsonc;
pub mod keeper;
pub mod name;
pub mod pattern;
pub mod process;
pub mod reaper;
pub mod sandbox;
pub mod secrets;
pub mod shell;
pub mod text;
pub mod time;
pub mod toolchain;
pub mod yaml;

/// The limit on a message body or a brief, in bytes.
pub const MAX_BODY: usize = 1 << 20;
