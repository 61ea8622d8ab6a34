//! Problems with recruiting and tuning crew.

use super::Problem;
use crate::crew::CrewError;

impl From<CrewError> for Problem {
    fn from(error: CrewError) -> Self {
        let (code, hint) = match error {
            CrewError::Agent(error) => return error.into(),
            CrewError::Git(error) => return error.into(),
            CrewError::Io(_) => ("io", "fix that, and run this again"),
            CrewError::NoMarket => {
                ("no-marketplace", "pass --from FOLDER_OR_URL, or set `crew.marketplaces`")
            }
            CrewError::BadMarket { .. } => {
                ("bad-marketplace", "give a folder or a git URL that has a marketplace.json")
            }
            CrewError::NotOffered { .. } | CrewError::NotRecruited(_) => {
                ("unknown-persona", "`fleet crew list` shows who there is")
            }
            CrewError::BadPersona { .. } => ("bad-persona", "nothing was written"),
            CrewError::InTheWay(_) => {
                ("path-taken", "nothing was written; move that away, or choose another name")
            }
            CrewError::Outside(_) => {
                ("outside-project", "nothing was changed; make it a folder of the project's own")
            }
            CrewError::Uneditable(_) => ("bad-agent", "edit it by hand"),
        };
        Self::failed(code, error).hint(hint)
    }
}
