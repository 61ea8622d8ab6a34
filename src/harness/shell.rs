//! Any other command: it has no hooks, no model and no screen that we know.

use super::{Dialect, Traits};

/// The dialect of a plain command, which has none of a harness's ways.
pub struct Shell;

impl Dialect for Shell {
    fn traits(&self) -> &'static Traits {
        &Traits::NONE
    }
}
