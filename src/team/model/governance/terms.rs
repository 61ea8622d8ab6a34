//! The limits of a governed run, and the checklists that a profile adds to it.

use serde::{Deserialize, Serialize};

use crate::base::name::words;
use crate::hub::settings::Settings;

/// The ceiling on reworks and on fix cycles, whatever a plan or a setting says.
pub const MOST_REPEATS: u32 = 5;

words! {
    /// The kind of work, which picks a checklist for reviewers and testers.
    #[derive(Default)]
    Profile {
        #[default]
        General = "general",
        Ml = "ml",
        Product = "product",
        ApiSecurity = "api-security",
    }
}

/// What a plan asks for. The settings give the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Wanted {
    pub profile: Option<Profile>,
    pub reworks: Option<usize>,
    pub fix_cycles: Option<usize>,
    pub dispatches: Option<usize>,
    pub tokens: Option<usize>,
    pub interview: Vec<(String, String)>,
}

/// The limits of one run, as they were fixed when it started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub profile: Profile,
    pub phase_tasks: u32,
    pub phases: u32,
    pub reworks: u32,
    pub fix_cycles: u32,
    pub dispatches: u32,
    pub tokens: Option<u64>,
    /// What the orchestrator asked the Council beforehand, and was told.
    pub interview: Vec<(String, String)>,
}

impl Terms {
    /// Whether these figures would allow more than it does.
    pub fn is_raised_by(&self, tokens: Option<u64>, dispatches: Option<u32>) -> bool {
        self.tokens.is_some_and(|most| tokens > Some(most)) || dispatches > Some(self.dispatches)
    }

    /// What the plan asks for, with the rest from the settings.
    pub fn new(wanted: &Wanted, settings: &Settings) -> Self {
        let number =
            |given: Option<usize>, set| given.map_or(set, |given| given.try_into().unwrap_or(u32::MAX));
        Self {
            profile: wanted.profile.unwrap_or_default(),
            phase_tasks: settings.gov_phase_tasks,
            phases: settings.gov_phases,
            reworks: number(wanted.reworks, settings.gov_reworks.0),
            fix_cycles: number(wanted.fix_cycles, settings.gov_fix_cycles.0),
            dispatches: number(wanted.dispatches, settings.gov_dispatches),
            tokens: wanted.tokens.map(|tokens| tokens as u64),
            interview: wanted.interview.clone(),
        }
    }
}

impl Profile {
    /// What reviewers and testers are to look for.
    pub fn checklist(self) -> &'static [&'static str] {
        match self {
            Self::General => &[
                "Empty, huge and malformed input is handled",
                "A failure says what went wrong",
                "The new tests would fail without the change",
            ],
            Self::Ml => &[
                "No test data reaches training, tuning or feature selection",
                "A run can be repeated from its seed, data version and settings",
                "Each metric is compared with a baseline on the same split",
                "Shapes, types and missing values are checked where data comes in",
            ],
            Self::Product => &[
                "A new user can finish the main flow unaided",
                "Loading, empty and error states each show something useful",
                "It can be used with a keyboard alone, and on a narrow screen",
                "Nothing that the user entered is lost by a failure or a reload",
            ],
            Self::ApiSecurity => &[
                "Every endpoint checks who is calling, and that the object is theirs",
                "Input never reaches a query, a shell or a path unescaped",
                "No secret or internal detail is in a response or a log",
                "Sizes and rates are bounded, and existing clients still work",
            ],
        }
    }
}
