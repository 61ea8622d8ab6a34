//! `legion team form` and `enroll`.

use std::path::PathBuf;

use crate::base::name::Word;
use crate::base::text::commas;
use crate::cli::{Context, Outcome, Problem, args, views};
use crate::team::store::Teams;
use crate::team::{Preset, Role};
use crate::workflow::select;
use crate::workflow::team::TeamSession;
use crate::workflow::team::form::{self, Formation};

#[derive(clap::Args)]
pub struct Form {
    /// A plan file with the mission, the checks and the tasks
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// What the team is for
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    mission: Option<String>,
    /// A unit and its role: developer, reviewer, tester or inspector
    #[arg(long, value_name = "HANDLE=ROLE", value_parser = member)]
    member: Vec<(String, Role)>,
    /// Who assigns and accepts [default: you]
    #[arg(long, value_name = "HANDLE")]
    lead: Option<String>,
    /// A member who may form one sub-team
    #[arg(long, value_name = "HANDLE")]
    manager: Vec<String>,
    /// A command that must pass for every task
    #[arg(long, value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    check: Vec<String>,
    /// build pairs developers with a reviewer; planning has members review each other in a ring
    #[arg(long, ignore_case = true, value_parser = args::word::<Preset>())]
    preset: Option<Preset>,
    /// The team of which this is a sub-team [default: the one that you are a member of]
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
}

#[derive(clap::Args)]
pub struct Enroll {
    /// The unit, with its role unless --role gives that
    #[arg(value_name = "HANDLE=ROLE", required_unless_present = "member")]
    who: Option<String>,
    /// The member, as `team form` takes it
    #[arg(long, value_name = "HANDLE=ROLE", conflicts_with = "who")]
    member: Option<String>,
    /// Its role
    #[arg(long, ignore_case = true, value_parser = args::word::<Role>())]
    role: Option<Role>,
    /// Let it form one sub-team
    #[arg(long)]
    manager: bool,
}

fn member(text: &str) -> Result<(String, Role), String> {
    let parsed = text
        .split_once('=')
        .and_then(|(name, role)| Some((name.trim().to_owned(), Role::from_word(role.trim())?)));
    parsed.ok_or_else(|| format!("give HANDLE=ROLE, where the role is one of {}", commas(Role::ALL)))
}

impl Form {
    pub fn run(&self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let mut plan =
            self.plan.as_deref().map(|file| super::read_plan(cx, file)).transpose()?.unwrap_or_default();
        plan.mission = self.mission.clone().or(plan.mission);
        plan.checks.extend(self.check.iter().cloned());
        let formation = Formation {
            earlier: Vec::new(),
            plan,
            members: self.member.clone(),
            managers: self.manager.clone(),
            lead: self.lead.clone(),
            preset: self.preset,
            parent: self.parent.as_deref().map(select::named).transpose()?,
            project: None,
        };
        let team = form::draw_up(roster, &cx.env, &cx.settings()?, formation)?.form(roster)?.team;
        if team.charter.checks.is_empty() {
            cx.out.warn("the team has no --check, so a task with none of its own is marked unverified");
        }
        views::team::show(cx, &team, &team.charter.orchestrator, views::team::team(Teams::of(roster), &team))
    }
}

impl Enroll {
    pub fn run(&self, cx: &Context, session: &TeamSession) -> Outcome {
        let given = self.who.as_ref().or(self.member.as_ref()).cloned().unwrap_or_default();
        let (name, role) = match self.role {
            Some(role) => (given, role),
            None => member(&given)
                .map_err(|cause| Problem::usage(cause).hint("legion team enroll ada=developer"))?,
        };
        super::changed(cx, session, &form::enroll(session, &name, role, self.manager)?)
    }
}
