//! `legion gov ask` and `answer`.

use crate::cli::output::{Cell, Tone, View};
use crate::cli::{Context, Outcome, Problem, args};
use crate::decision::{Decision, Decisions, State};
use crate::unit::caller::Caller;

#[derive(clap::Args)]
pub struct Ask {
    /// Each question of this round
    #[arg(value_name = "QUESTION", required_unless_present = "question", value_parser = args::filled)]
    questions: Vec<String>,
    /// The questions, as arguments
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = args::filled)]
    question: Vec<String>,
}

#[derive(clap::Args)]
pub struct Answer {
    /// The Council's words
    #[arg(allow_hyphen_values = true, value_parser = args::filled)]
    text: String,
}

impl Ask {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let (decisions, questions) = (Decisions::of(roster), [self.questions, self.question].concat());
        let round = decisions.ask(roster.accountable_caller(&cx.env)?.require_party()?, &questions)?;
        show(cx, decisions, &round)?;
        if round.question != Some(questions.join("\n")) {
            return Err(Problem::refused("round-open", format!("{} has not been answered yet", round.id))
                .hint("legion gov answer TEXT"));
        }
        Ok(())
    }
}

impl Answer {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let (decisions, caller) = (Decisions::of(roster), roster.accountable_caller(&cx.env)?);
        let mut open = decisions.open_rounds()?;
        open.retain(|round| {
            matches!(caller, Caller::Council) || caller.unit().is_some_and(|unit| unit.id == round.holder.id)
        });
        let [round] = &open[..] else {
            let problem = Problem::failed("no-round", format!("{} rounds are open", open.len()));
            return Err(
                problem.hint("`fleet needs` lists them, and `fleet decide ID --answer TEXT` answers one")
            );
        };
        show(cx, decisions, &decisions.reply(&caller, round, &self.text)?)
    }
}

fn show(cx: &Context, decisions: Decisions, round: &Decision) -> Outcome {
    let view = View::record(vec![
        ("id", Cell::of(&round.id).tone(Tone::Strong)),
        ("question", Cell::of(&round.question)),
        ("answer", Cell::of(round.words.as_ref().map(|words| &words.quote))),
        ("rounds", Cell::of(decisions.answered_rounds(&round.holder)?.len())),
    ]);
    let next: &[&str] = if round.state == State::Requested {
        &["legion gov answer TEXT"]
    } else {
        &["legion gov ask QUESTION", "legion gov start --plan FILE"]
    };
    cx.show_with_next(view.without_empty(), &next.iter().map(ToString::to_string).collect::<Vec<_>>())
}
