//! Finding a team's project on disk.

use std::path::Path;

use crate::team::{Charter, Run};
use crate::worktree::Project;

impl Charter {
    /// What its worktrees are copies of, if it was formed in a repository.
    pub fn project(&self) -> Option<Project> {
        Some(project_at(self, self.repository.as_ref()?))
    }
}

impl Run<'_> {
    /// What its worktrees are copies of.
    pub fn project(&self) -> Project {
        project_at(&self.charter, self.repository)
    }
}

/// The Council's checkout is preferred, for as long as it is there.
fn project_at(charter: &Charter, repository: &Path) -> Project {
    let councils = charter.checkout.as_deref().filter(|checkout| checkout.exists());
    Project {
        is_councils: councils.is_some(),
        checkout: councils.unwrap_or(repository).to_owned(),
        folder: charter.folder.clone().unwrap_or_default(),
    }
}
