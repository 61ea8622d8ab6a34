//! Why a check that passes in the person's checkout may fail in a new worktree.

use std::fmt;
use std::path::Path;

use crate::base::pattern::Pattern;
use crate::base::text::some;
use crate::base::toolchain;
use crate::git::Checkout;

static PRIVATE: Pattern = Pattern::new(
    r"(?i)(?:^|/)(?:\.env[^/]*|[^/]*\.env|[^/]*(?:local|secret|credential|config|settings)[^/]*\.\w+)$",
);

/// What a worktree probably lacks.
#[derive(Debug)]
pub enum Missing {
    /// What its toolchain's set-up provides.
    Usual(toolchain::Missing),
    /// Ignored files that the checkout has.
    Ignored(Vec<String>),
    /// Those of them that set-up cannot make, since they are the person's own settings.
    Private(Vec<String>),
}

impl Missing {
    /// What `folder` of `checkout` lacks, beside that of `source`.
    pub fn find(source: &Checkout, checkout: &Checkout, folder: &Path, has_setup: bool) -> Option<Self> {
        let dir = checkout.root.join(folder);
        if let Some(usual) = toolchain::probably_missing(&dir).filter(|_| !has_setup) {
            return Some(Self::Usual(usual));
        }
        let mut ignored = source.ignored_in(folder).ok()?;
        ignored.retain(|name| !dir.join(name).exists() && name != crate::hub::settings::REPOSITORY_FILE);
        let private: Vec<String> = ignored.iter().filter(|name| PRIVATE.is_in(name)).cloned().collect();
        if !private.is_empty() {
            return Some(Self::Private(private));
        }
        (!ignored.is_empty() && !has_setup).then_some(Self::Ignored(ignored))
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Usual(usual) => usual.fmt(f),
            Self::Private(names) => write!(
                f,
                "a new worktree lacks {}, which git ignores; if the tests need that, list it in .worktreeinclude",
                some(names, 8)
            ),
            Self::Ignored(names) => write!(
                f,
                "a new worktree lacks what git ignores, and the check probably needs some of that: {}; \
                 `fleet init` finds the `setup`, and .worktreeinclude names files to copy",
                some(names, 8)
            ),
        }
    }
}
