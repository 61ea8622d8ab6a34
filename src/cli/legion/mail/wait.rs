//! `legion mail await` and `watch`.

use std::time::{Duration, Instant};

use super::{FilterFlags, Owner};
use crate::cli::output::View;
use crate::cli::views::message;
use crate::cli::{Context, Outcome, Problem};
use crate::dispatch::mailed_question;
use crate::mail::waiting::Arrivals;
use crate::team::store::Teams;

#[derive(clap::Args)]
pub struct Await {
    #[command(flatten)]
    narrowing: FilterFlags,
    #[command(flatten)]
    owner: Owner,
    /// Leave it unread. Mail in a shared inbox always stays unread
    #[arg(long)]
    no_ack: bool,
    /// Give up after this many milliseconds, and exit 1; 0 is never
    #[arg(long, value_name = "MS", default_value_t = 600_000)]
    timeout: u64,
    /// Exit 0 with no output after this many seconds, before a harness kills the call [default: 240; for an agent, the `run.wait` setting]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    max_wait: Option<Duration>,
}

#[derive(clap::Args)]
pub struct Watch {
    #[command(flatten)]
    narrowing: FilterFlags,
    #[command(flatten)]
    owner: Owner,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("it must be a number of seconds")
}

impl Await {
    pub fn run(self, cx: &Context) -> Outcome {
        let mailbox = self.owner.open(cx)?;
        if mailbox.owner.spawned.is_some() {
            let teams = Teams::of(cx.open()?);
            for team in teams.unfinished(&[&mailbox.owner.id])? {
                if mailed_question::put_to_the_council(teams, &team, &mailbox.owner.id)? {
                    let problem = Problem::refused(
                        "awaits-council",
                        "your question is with the Council, which may take hours",
                    );
                    return Err(problem.hint("stop now: you are started again with its answer"));
                }
            }
        }
        let max_wait = self.max_wait.or_else(|| cx.agents_patience()).unwrap_or(Duration::from_secs(240));
        let timeout = if self.timeout == 0 { Duration::MAX } else { Duration::from_millis(self.timeout) };
        let mut arrivals = Arrivals::unread(&mailbox.inbox, self.narrowing.filter(cx)?);
        cx.flush_warnings();
        let ack = !self.no_ack && !mailbox.owner.is_standing() && cx.hub.is_writable();
        let start = Instant::now();
        while let Some(found) = arrivals.next(timeout.min(max_wait).saturating_sub(start.elapsed()))? {
            arrivals.rest();
            let letter = message::letter(&found, &mailbox.owner.id, ack);
            if !ack {
                cx.show(letter)?;
                cx.out.hint(format!(
                    "once it is dealt with: legion mail ack {}{}",
                    found.id,
                    self.owner.flag(&mailbox)
                ));
                return Ok(());
            }
            if let Some(_reserved) = mailbox.reserve(&found.id)? {
                // Printing comes first, so that a reader who is killed in between gets the message again.
                cx.show(letter)?;
                return Ok(mailbox.inbox.ack(&found.id).map(drop)?);
            }
        }
        if timeout <= max_wait {
            let problem =
                Problem::failed("timeout", format!("no matching mail came within {} ms", self.timeout));
            return Err(problem.hint("`legion mail status ID` shows whether yours was seen"));
        }
        cx.out.hint("no mail yet: run the same command again to go on waiting");
        Ok(())
    }
}

impl Watch {
    pub fn run(self, cx: &Context) -> Outcome {
        let mailbox = self.owner.open(cx)?;
        let mut arrivals = Arrivals::from_now(&mailbox.inbox, self.narrowing.filter(cx)?)?;
        cx.flush_warnings();
        cx.out.hint(format!("watching the inbox of {}", mailbox.owner.handle));
        while let Some(found) = arrivals.next(Duration::MAX)? {
            let line = format!("{}  {}  │ {}", found.id, found.sender(), message::gist(&found, 200));
            cx.show(View::line(message::json(&found, Some(&mailbox.owner.id)), line))?;
        }
        Ok(())
    }
}
