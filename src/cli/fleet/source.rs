//! The arguments by which `fleet plan` and `fleet run` name their tasks, and telling how those were read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::name::Word;
use crate::base::text::{clip, commas, count, quoted, some};
use crate::cli::legion::team::{bad_plan, parse_plan};
use crate::cli::{Context, Problem, args};
use crate::forge::Forge;
use crate::forge::issues::Filter;
use crate::git::Checkout;
use crate::hub::files;
use crate::source::{
    self, Aside, Document, Format, Grouping, Input, Listing, Note, Origin, Selection, SourceError,
};
use crate::team::plan::{MAX_FILE, Plan};

/// A tracker's export holds years of closed issues.
const MAX_SOURCE: usize = 64 << 20;

#[derive(clap::Args)]
pub struct Source {
    /// A plan, a checklist, a spec's tasks or folder, a tracker's export, or - for standard input
    #[arg(value_name = "SOURCE")]
    pub path: Option<PathBuf>,
    /// One thing to do, in place of a list; repeatable. Any lines after the first are its description
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["path", "issues"], value_parser = args::filled)]
    task: Vec<String>,
    /// What kind of list that is [default: as its name and content show]
    #[arg(long, value_name = "KIND", requires = "path", ignore_case = true, value_parser = args::word::<Format>())]
    from: Option<Format>,
    /// What one task of a checklist is [default: as its structure shows]
    #[arg(long, requires = "path", ignore_case = true, value_parser = args::word::<Grouping>())]
    by: Option<Grouping>,
    /// Which of Taskmaster's lists [default: the current one]
    #[arg(long, requires = "path")]
    tag: Option<String>,
    /// Take this repository's open issues, through `gh`
    #[arg(long, conflicts_with = "path")]
    issues: bool,
    /// Only those with this label; repeat it for those with all of several
    #[arg(long, value_name = "L", requires = "issues", conflicts_with = "path")]
    label: Vec<String>,
    /// Only those of this milestone
    #[arg(long, value_name = "M", requires = "issues", conflicts_with = "path")]
    milestone: Option<String>,
    /// A command that must pass for every task, besides the `checks` of the settings; repeatable
    #[arg(long, value_name = "CMD", value_parser = args::filled)]
    pub check: Vec<String>,
}

/// A plan, and what it was made from.
pub struct Read {
    pub plan: Plan,
    pub origin: Option<Origin>,
    /// The files that its tasks stand in.
    pub files: BTreeSet<PathBuf>,
    /// What was left out and why, and what else the person should know.
    pub account: Vec<String>,
}

impl Source {
    /// `None` if none is named. Whatever is a valid plan is one.
    pub fn read(&self, cx: &Context) -> Result<Option<Read>, Problem> {
        let mut read = match &self.path {
            Some(path) => self.read_path(cx, path)?,
            None if self.issues => {
                let filter = Filter { labels: self.label.clone(), milestone: self.milestone.clone() };
                Read::of(cx, "the open issues", source::of_issues(&Forge::at(&cx.env.cwd), filter)?)?
            }
            None if !self.task.is_empty() => {
                let plan = Plan::of_texts(&self.task).map_err(Problem::usage)?;
                Read { plan, origin: None, files: BTreeSet::new(), account: Vec::new() }
            }
            None => return Ok(None),
        };
        read.plan.checks.extend(self.check.iter().cloned());
        for line in &read.account {
            cx.out.warn(line);
        }
        Ok(Some(read))
    }

    fn read_path(&self, cx: &Context, path: &Path) -> Result<Read, Problem> {
        let (full, name) = (files::resolved(&cx.env.cwd.join(path)), path.display().to_string());
        let refused = |error: SourceError| {
            let hint = match error {
                SourceError::Unknown | SourceError::NoBoxes | SourceError::NoTitles => &what_is_read(&name),
                SourceError::Ambiguous(_) => "say which it is with --from",
                SourceError::Unclear { .. } => &format!(
                    "say which with `--by item` or `--by heading`, or have an agent plan it: fleet plan --idea-file {}",
                    quoted(&name)
                ),
                SourceError::WhichItem { .. } => "give more of its words, or its id",
                SourceError::Inapplicable { .. } => "leave that out, or say what it is with --from",
                _ => "nothing was changed",
            };
            Problem::failed("bad-source", format!("{name}: {error}")).hint(hint)
        };
        let mut as_a_plan = None;
        let is_large = full.metadata().is_ok_and(|about| about.len() > MAX_FILE as u64);
        let input = if full.is_dir() {
            Input::Folder(full)
        } else if name.starts_with("refs/") && !full.exists() {
            Input::of_ref(&Checkout::require(&cx.env.cwd)?, &name).map_err(refused)?
        } else {
            let text = args::read_text(path, "plan", MAX_SOURCE)?;
            if text.trim().is_empty() {
                return Err(bad_plan(path, "it is empty"));
            }
            match (self.from.is_none() && self.by.is_none() && self.tag.is_none())
                .then(|| parse_plan(cx, path, &text))
            {
                Some(Ok(plan)) => {
                    return Ok(Read { plan, origin: None, files: BTreeSet::new(), account: Vec::new() });
                }
                other => {
                    as_a_plan = other
                        .and_then(Result::err)
                        .map(|cause| is_meant_as_a_plan(path, &text).then_some(cause))
                }
            }
            Input::Document(Document {
                path: if full.is_file() {
                    full
                } else {
                    path.to_owned().file_name().unwrap_or_default().into()
                },
                text,
            })
        };
        match (input.read(self.from, (self.by, self.tag.clone()), &cx.project()), as_a_plan) {
            (Ok(listed), _) => Read::of(cx, &name, listed),
            (Err(SourceError::Unknown), Some(_)) if is_large => Err(args::too_large("plan", MAX_FILE)),
            (Err(SourceError::Unknown), Some(Some(cause))) => Err(bad_plan(path, &cause)
                .hint("nothing was changed. It was read as a plan; if it is another kind of list, say which with --from")),
            (Err(SourceError::Unknown), Some(None)) => {
                Err(bad_plan(path, &SourceError::Unknown.to_string()).hint(what_is_read(&name)))
            }
            (Err(error), _) => Err(refused(error)),
        }
    }
}

/// Whether a file that is no valid plan was meant to be one, so that what is wrong with it as a plan is worth saying.
fn is_meant_as_a_plan(path: &Path, text: &str) -> bool {
    let keys = [
        "tasks:",
        "mission:",
        "checks:",
        "roles:",
        "- id:",
        "- {",
        "\"tasks\"",
        "{\"tasks\"",
        "{tasks:",
        "[{",
    ];
    path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml")
        || text.lines().any(|line| keys.iter().any(|key| line.trim_start().starts_with(key)))
}

fn what_is_read(name: &str) -> String {
    format!(
        "fleet reads a plan in YAML, Markdown with checkboxes or task headings, a tracker's CSV export, and the lists of {}. \
         An agent can plan from any other text: fleet plan --idea-file {}",
        commas(Format::ALL.iter().filter(|format| ![Format::Checklist, Format::Csv].contains(format))),
        quoted(name)
    )
}

/// Such as `5 tasks, by heading, in order`.
fn shape(plan: &Plan, origin: &Origin) -> String {
    let by = match origin {
        Origin::Files(Format::Checklist, Selection { by, .. }) => format!(", by {by}"),
        _ => String::new(),
    };
    let order = match (plan.tasks.len(), plan.waves().map_or(0, |waves| waves.len())) {
        (0 | 1, _) | (_, 0) => String::new(),
        (_, 1) => ", in any order".to_owned(),
        (tasks, waves) if tasks == waves => ", in order".to_owned(),
        (_, waves) => format!(", in {waves} waves"),
    };
    format!("{}{by}{order}", count(plan.tasks.len(), "task"))
}

impl Read {
    fn of(cx: &Context, name: &str, (mut listing, origin): (Listing, Origin)) -> Result<Self, Problem> {
        let mut plan = Plan::of(&listing).map_err(|bad| bad_plan(Path::new(name), &bad.to_string()))?;
        let files: BTreeSet<_> = listing.tasks.iter().filter_map(|task| task.file.clone()).collect();
        let root = cx.project();
        let full = files::resolved(&cx.env.cwd.join(name));
        plan.mission.get_or_insert_with(|| {
            format!(
                "Work through {}",
                full.strip_prefix(&root).ok().filter(|_| full.exists()).unwrap_or(Path::new(name)).display()
            )
        });
        listing.notes.extend(source::uncommitted(&root, &listing));
        let kind = match &origin {
            Origin::Files(format, Selection { tag: Some(tag), .. }) => format!(" ({format}, tag {tag})"),
            Origin::Files(format, _) => format!(" ({format})"),
            Origin::Issues(_) => String::new(),
        };
        let (finished, others): (Vec<_>, Vec<_>) =
            listing.left_out.iter().partition(|item| item.aside == Some(Aside::Finished));
        let left_out = if finished.is_empty() {
            String::new()
        } else {
            format!("; {} left out as finished", finished.len())
        };
        cx.out.hint(format!("{name}{kind}: {}{left_out}", shape(&plan, &origin)));
        // An archive may be long, and is no news.
        let (archived, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|item| item.aside == Some(Aside::Archived));
        let archived: Vec<_> = archived.iter().map(|item| &item.id).collect();
        let (groups, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|item| item.aside == Some(Aside::Group));
        let groups: Vec<_> = groups.iter().map(|item| &item.id).collect();
        let why = |item: &source::Item| {
            Some(format!("left out: {} ({}), as {}", item.id, clip(&item.title, 80), item.aside.as_ref()?))
        };
        let account = others
            .into_iter()
            .filter_map(why)
            .chain(
                (!groups.is_empty())
                    .then(|| format!("left out, as they only group others: {}", some(&groups, 20))),
            )
            .chain((!archived.is_empty()).then(|| format!("left out, as archived: {}", some(&archived, 20))));
        Ok(Self {
            plan,
            origin: Some(origin),
            files,
            account: account.chain(listing.notes.iter().map(Note::to_string)).collect(),
        })
    }
}
