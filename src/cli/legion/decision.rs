//! `legion decision`.

use crate::cli::{Context, Outcome, Problem, args, views};
use crate::decision::{Decision, Decisions, Privilege, Scope, State};
use crate::git::Checkout;
use crate::mail::Label;
use crate::unit::Party;

#[derive(clap::Args)]
pub struct Wanted {
    /// What is to be done
    #[arg(long, ignore_case = true, value_parser = args::word::<Privilege>())]
    action: Privilege,
    /// To what, such as the branch that is merged into
    #[arg(long, value_parser = args::filled)]
    target: String,
    /// The commit or version. The decision lapses when that moves [default: any]
    #[arg(long, value_parser = args::filled)]
    revision: Option<String>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Ask the Council, which answers with `fleet decide`
    Request {
        #[command(flatten)]
        wanted: Wanted,
        /// Why you need it
        #[arg(long, visible_alias = "question", value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
        /// The thread to record it on [default: that of your brief]
        #[arg(long)]
        thread: Option<Label>,
    },
    /// Record the Council's words. An agent must quote what its user really said to it
    Record {
        #[command(flatten)]
        wanted: Wanted,
        /// The words, exactly
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = args::filled)]
        quote: String,
        /// Where they were said
        #[arg(long = "where", value_name = "TEXT", value_parser = args::filled)]
        place: String,
        /// Who may use it [default: whoever asked for it, else you]
        #[arg(long = "for", value_name = "HOLDER")]
        holder: Option<String>,
        /// The thread to record it on [default: that of the holder's brief]
        #[arg(long)]
        thread: Option<Label>,
    },
    /// Pass a permission that you hold to another unit
    Relay {
        /// The decision [default: the one that covers --action and --target]
        #[arg(required_unless_present = "action")]
        id: Option<String>,
        /// Its next holder
        #[arg(long, visible_alias = "for", value_name = "HOLDER")]
        to: String,
        /// What it is handed on for, with --target
        #[arg(long, requires = "target", ignore_case = true, value_parser = args::word::<Privilege>())]
        action: Option<Privilege>,
        /// To what
        #[arg(long, requires = "action", value_parser = args::filled)]
        target: Option<String>,
        /// Narrow it to this commit or version
        #[arg(long, requires = "action", value_parser = args::filled)]
        revision: Option<String>,
    },
    /// Say which of your decisions covers this. Exits 3 if none does
    Check(Wanted),
    /// Use up the permission that covers this. Exits 3 if none does
    Use(Wanted),
    /// List the decisions and the requests, oldest first
    List {
        /// Only the requests that are unanswered, and the grants that are unspent
        #[arg(long)]
        open: bool,
    },
}

impl Wanted {
    /// A revision that names a commit stands for that commit, wherever the name goes later.
    fn scope(self, cx: &Context) -> Scope {
        let checkout = Checkout::find(&cx.env.cwd);
        let pin = |name: String| {
            let commit = checkout.as_ref().and_then(|checkout| checkout.resolve(&name).ok()?);
            match commit {
                Some(commit) if self.action != Privilege::Settings => commit.to_string(),
                _ => name,
            }
        };
        Scope {
            revision: self.revision.map(pin),
            repository: checkout.map(|checkout| checkout.repository().to_owned()),
            ..Scope::new(self.action, self.target.trim())
        }
    }
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let (decisions, caller) = (Decisions::of(roster), roster.accountable_caller(&cx.env)?);
        let party = |name: &str| Ok::<Party, Problem>(roster.resolve(name)?.party());
        let decision = match self {
            Self::Request { wanted, reason, thread } => {
                let request = Decision::new(wanted.scope(cx), caller.require_party()?);
                decisions.request(Decision { evidence: reason, thread, ..request })?
            }
            Self::Record { wanted, quote, place, holder, thread } => {
                let holder = holder.as_deref().map(party).transpose()?;
                decisions.record(&caller, wanted.scope(cx), (&quote, &place), holder, thread)?
            }
            Self::Relay { id, to, action, target, revision } => {
                let wanted = action.zip(target).map(|(action, target)| Wanted { action, target, revision });
                let (by, scope) = (caller.require_party()?, wanted.map(|wanted| wanted.scope(cx)));
                let held = match (&id, &scope) {
                    (None, Some(scope)) => decisions.check(&by, scope)?,
                    _ => decisions.require(&id.unwrap_or_default())?,
                };
                decisions.relay(&held.id, &by, party(&to)?, scope)?
            }
            Self::Check(wanted) => decisions.check(&caller.require_party()?, &wanted.scope(cx))?,
            Self::Use(wanted) => {
                let spent = decisions.spend(&caller.require_party()?, &[wanted.scope(cx)], None)?;
                for decision in spent.iter() {
                    cx.show(views::decision::record(decision))?;
                }
                return Ok(());
            }
            Self::List { open } => {
                let mut all = decisions.all()?;
                all.retain(|each| !open || matches!(each.state, State::Requested | State::Granted));
                return cx.show(views::decision::list(&all));
            }
        };
        cx.show(views::decision::record(&decision))?;
        if decision.state == State::Requested {
            cx.out.hint("the answer comes as mail: legion mail await");
        }
        Ok(())
    }
}
