//! What every layer needs and none owns: names, text, time, processes.

pub mod awake;
pub mod capped_log;
pub mod editable;
pub mod ends;
pub mod fault;
pub mod host;
pub mod inherited;
pub mod jsonc;
pub mod name;
pub mod pattern;
pub mod process;
pub mod sandbox;
pub mod secrets;
pub mod shell;
pub mod sync;
pub mod text;
pub mod this_machine;
pub mod time;
pub mod toolchain;
pub mod yaml;

/// The limit on a message body or a brief, in bytes.
pub const MAX_BODY: usize = 1 << 20;
