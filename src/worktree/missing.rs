//! Why a check that passes in the person's checkout may fail in a new worktree.

use std::fmt;
use std::path::Path;

use crate::base::text::some;
use crate::base::toolchain;
use crate::git::Checkout;

/// What a worktree probably lacks.
#[derive(Debug)]
pub enum Missing {
    /// What its toolchain's set-up provides.
    Usual(toolchain::Missing),
    /// Ignored files that the checkout has.
    Ignored(Vec<String>),
}

impl Missing {
    /// What `folder` of `checkout` lacks, beside that of `source`.
    pub fn find(source: &Checkout, checkout: &Checkout, folder: &Path) -> Option<Self> {
        let dir = checkout.root.join(folder);
        if let Some(usual) = toolchain::probably_missing(&dir) {
            return Some(Self::Usual(usual));
        }
        let mut ignored = source.ignored_in(folder).ok()?;
        ignored.retain(|name| !dir.join(name).exists());
        (!ignored.is_empty()).then_some(Self::Ignored(ignored))
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Usual(usual) => usual.fmt(f),
            Self::Ignored(names) => write!(
                f,
                "a new worktree lacks what git ignores, and the check probably needs some of that: {}; \
                 `fleet init` finds the `setup`, and .worktreeinclude names files to copy",
                some(names, 8)
            ),
        }
    }
}
