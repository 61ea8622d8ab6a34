//! What scripts that were written for cyberlegion rely on, where that is more than an extra key.

use std::path::Path;

use super::environment::variable;
use crate::base::name::Word;
use crate::mux::{Mux, Pane};

/// Whether this program was run through a link of that name. Where one of our keys has another shape
/// than cyberlegion's, only then does theirs win.
pub fn is_our_name() -> bool {
    std::env::args_os().next().is_some_and(|program| Path::new(&program).ends_with("cyberlegion"))
}

/// The multiplexer that its variables name, by their present or their former name.
pub fn mux() -> Option<Mux> {
    Mux::from_word(&variable("CYBER_MUX").or_else(|| variable("CYBERLEGION_MUX"))?)
}

/// The pane that they name, for a process that has lost the multiplexer's own variable for it.
pub fn pane() -> Option<Pane> {
    let id = variable("CYBER_MUX_PANE").or_else(|| variable("CYBERLEGION_MUX_PANE"))?;
    mux()?.pane_with_id(&id, &variable)
}
