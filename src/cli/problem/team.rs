//! Problems with teams and evidence.

use super::Problem;
use crate::checks::CheckError;
use crate::team::Refusal;
use crate::team::store::TeamError;

impl From<TeamError> for Problem {
    fn from(error: TeamError) -> Self {
        match error {
            TeamError::Unknown(_) => {
                Self::failed("unknown-team", error).hint("`legion team list` lists the teams")
            }
            TeamError::Refused { refusal, next } => Self::from(refusal).next(next),
            TeamError::Mail(error) => error.into(),
            TeamError::Hub(error) => error.into(),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        if let Refusal::YesOrNo { .. } = refusal {
            return Self::usage(refusal).hint("give --approve or --deny");
        }
        let (rule, name) = (refusal.rule(), crate::base::name::Word::word(refusal.rule()));
        if rule.is_bad_input() { Self::failed(name, refusal) } else { Self::refused(name, refusal) }
            .hint(rule.instead())
    }
}

impl From<CheckError> for Problem {
    fn from(error: CheckError) -> Self {
        match error {
            CheckError::Unknown(_) => {
                Self::failed("unknown-receipt", error).hint("`legion receipt list` lists the receipts")
            }
            CheckError::NoSession(_) => Self::failed("io", error),
            CheckError::Git(error) => error.into(),
            CheckError::Hub(error) => error.into(),
        }
    }
}
