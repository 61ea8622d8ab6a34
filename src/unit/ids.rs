//! The two names of a unit.

use std::path::Path;

use super::UnitError;
use crate::base::name::{is_plain, name, random};
use crate::harness::{Harness, HarnessName};

const COUNCIL: &str = "council";
/// The sender of the mail that the programs themselves write.
pub(super) const LEGION: &str = "legion";

name!(
    /// A unit's permanent name, to which its mail and claims belong.
    UnitId, "unit id", "use up to 80 letters, digits, '.', '_' or '-', starting with a letter or digit",
    |text| is_plain(text, 80)
);

name!(
    /// What people call a unit. It can change, and can pass to another unit once its holder exits.
    Handle, "handle", "use up to 64 letters, digits, '.', '_' or '-', starting with a letter or digit",
    |text| is_plain(text, 64)
);

impl UnitId {
    /// A new id, of 64 random bits.
    pub fn random() -> Self {
        Self(format!("{:016x}", random()))
    }

    /// An id that follows from `digest`.
    pub fn derived(digest: &str) -> Self {
        Self(format!("{digest:.16}"))
    }

    /// The Council's id.
    pub fn council() -> Self {
        Self(COUNCIL.to_owned())
    }

    /// An id that is the same on every machine, so that joined hubs share one `operator`.
    pub fn standing(handle: &Handle) -> Self {
        Self(format!("standing-{}", handle.as_str())).folded()
    }

    /// For a sender that has a name and no record.
    pub fn unregistered(handle: &Handle) -> Self {
        Self(handle.0.clone())
    }

    /// Whether this is the Council's.
    pub fn is_council(&self) -> bool {
        self.0 == COUNCIL
    }

    fn folded(self) -> Self {
        self.0.to_lowercase().parse().unwrap_or(self)
    }
}

impl Handle {
    /// The Council's handle, which no unit may take.
    pub fn council() -> Self {
        Self(COUNCIL.to_owned())
    }

    /// The nearest valid handle to any text.
    pub fn like(text: &str) -> Self {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let short: String = words.collect::<Vec<_>>().join("-").chars().take(48).collect();
        short.trim_end_matches('-').parse().unwrap_or_else(|_| Self("unit".to_owned()))
    }

    /// `shop-claude`, for that harness in a directory called `shop`.
    pub fn for_place(dir: &Path, harness: Option<HarnessName>) -> Self {
        let harness = harness.unwrap_or(Harness::Shell.into());
        let name: String = dir.file_name().unwrap_or_default().to_string_lossy().chars().take(32).collect();
        Self::like(&format!("{name}-{harness}"))
    }

    /// This handle, then the same with `-2`, `-3` and so on.
    pub fn variants(&self) -> impl Iterator<Item = Handle> + use<> {
        let stem = Self::like(&self.0);
        std::iter::once(self.clone()).chain((2u32..).map(move |n| Self(format!("{stem}-{n}"))))
    }

    pub(super) fn require_unreserved(&self) -> Result<(), UnitError> {
        if self.matches(COUNCIL) || self.matches(LEGION) {
            Err(UnitError::Reserved(self.to_string()))
        } else {
            Ok(())
        }
    }

    /// The form in which handles are compared.
    pub fn key(&self) -> String {
        self.0.to_lowercase()
    }

    /// Whether `name` is this handle, in any letter case.
    pub fn matches(&self, name: &str) -> bool {
        self.key() == name.to_lowercase()
    }
}
