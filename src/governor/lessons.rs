//! Lessons: what has had to be escalated in a project, kept so that the next agent hears of it early.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Intervention, Sign};
use crate::base::name::digest;
use crate::base::text::count;
use crate::base::time::Time;
use crate::hub::{Hub, HubError, files, lock};

const KEPT: usize = 50;

/// An escalation that later agents in the same project are told of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lesson {
    /// The call or the file that it is about, as that is shown.
    pub pattern: String,
    pub rule: Sign,
    pub seen: String,
    pub times: usize,
    /// The cause and the approach that an agent last gave.
    pub diagnosis: Option<String>,
    pub at: Time,
}

/// The lessons of one project.
pub struct Lessons<'h> {
    hub: &'h Hub,
    file: PathBuf,
}

impl<'h> Lessons<'h> {
    /// The lessons of the repository at `project`.
    pub fn of(hub: &'h Hub, project: &Path) -> Self {
        Self {
            hub,
            file: hub
                .path("lessons")
                .join(format!("{}.json", digest(project.as_os_str().as_encoded_bytes()))),
        }
    }

    /// The oldest first.
    pub fn all(&self) -> Vec<Lesson> {
        self.hub.ok_or_warn(files::read_json(&self.file)).flatten().unwrap_or_default()
    }

    /// The lesson about that call or file, if there is one.
    pub fn find(&self, pattern: &str) -> Option<Lesson> {
        self.all().into_iter().find(|lesson| lesson.pattern == pattern)
    }

    /// Records an escalation, in place of any earlier one about `pattern`.
    pub fn learn(&self, pattern: &str, from: &Intervention) -> Result<(), HubError> {
        self.change(|lessons| {
            let earlier = lessons.extract_if(.., |lesson| lesson.pattern == pattern).next();
            let (times, diagnosis) =
                earlier.map(|lesson| (lesson.times, lesson.diagnosis)).unwrap_or_default();
            lessons.push(Lesson {
                pattern: pattern.to_owned(),
                rule: from.rule,
                seen: from.seen.clone(),
                times: times + 1,
                diagnosis,
                at: Time::now(),
            });
            lessons.drain(..lessons.len().saturating_sub(KEPT));
        })
    }

    /// Adds a diagnosis to the lesson about `pattern`, if there is one.
    pub fn explain(&self, pattern: &str, diagnosis: &str) -> Result<(), HubError> {
        self.change(|lessons| {
            for lesson in lessons.iter_mut().filter(|lesson| lesson.pattern == pattern) {
                lesson.diagnosis = Some(diagnosis.to_owned());
            }
        })
    }

    fn change(&self, change: impl FnOnce(&mut Vec<Lesson>)) -> Result<(), HubError> {
        let _held = self.hub.lock("lessons", lock::BRIEF)?;
        let mut lessons = self.all();
        change(&mut lessons);
        self.hub.replace_json(&self.file, &lessons)
    }
}

impl Lesson {
    /// As an agent is told it.
    pub fn text(&self) -> String {
        let diagnosis = self
            .diagnosis
            .as_ref()
            .map(|words| format!("What an agent concluded then:\n{}", crate::mail::fence::fenced(words)));
        format!(
            "A lesson: in this project, this has had to be escalated {} before.\n{}",
            count(self.times, "time"),
            diagnosis.unwrap_or_default()
        )
    }
}
