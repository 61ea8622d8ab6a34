//! Problems with the Council's decisions.

use super::Problem;
use crate::decision::DecisionError;
use crate::decision::rules::Refusal;

const ASK: &str = "ask with `legion decision request --action A --target T`";

impl From<DecisionError> for Problem {
    fn from(error: DecisionError) -> Self {
        match error {
            DecisionError::Unknown(_) => Self::failed("unknown-decision", error)
                .hint("`fleet needs` and `legion decision list` show the ids"),
            DecisionError::Refused(refusal) => refusal.into(),
            DecisionError::Unit(error) => error.into(),
            DecisionError::Hub(error) => error.into(),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let (rule, hint) = match &refusal {
            Refusal::NotCovered { requests, .. } if requests.is_empty() => ("needs-decision", ASK),
            Refusal::NotCovered { .. } => {
                return Self::refused("needs-decision", refusal)
                    .labelled("waiting:")
                    .hint("wait for the answer with `legion mail await`, then run this again");
            }
            Refusal::NotCouncil => {
                ("not-council", "the person in charge runs this in a terminal of their own")
            }
            Refusal::Spawned => ("spawned-unit", ASK),
            Refusal::QuoteNotSeen => (
                "quote-not-seen",
                "quote your user exactly, if `legion doctor` says that hooks fire; or ask with `legion decision request`",
            ),
            Refusal::QuoteSpent(_) => ("quote-spent", "ask your user again"),
            Refusal::NotHolder { .. } => ("not-holder", "ask its holder to relay it"),
            Refusal::Wider { .. } => ("wider-than-held", ASK),
            Refusal::Closed { .. } => ("decision-closed", ASK),
        };
        Self::refused(rule, refusal).hint(hint)
    }
}
