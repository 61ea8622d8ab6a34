//! What each [`Step`] does to a team.

use super::{
    Cause, Choice, Duty, Fault, Halt, Posting, PostingState, SeatName, Setback, Step, Task, TaskId, Team,
};

impl Task {
    fn unland(&mut self) {
        self.landed = None;
        self.versions.iter_mut().for_each(|version| version.landed_as = None);
    }
}

fn is_running(posting: &Posting) -> bool {
    posting.state == PostingState::Running
}

impl Team {
    pub(super) fn take(&mut self, step: Step) {
        let now = self.clock;
        match step {
            Step::Commissioned(commission) => {
                self.commission = Some(*commission);
                self.stopped = false;
                self.tasks.select_mut(|task| task.stopped).for_each(|task| task.stopped = false);
                if self.is_halted_until_resumed() {
                    self.lift_halt();
                }
            }
            Step::Posted { task, duty, seat, choice } => self.post(&task, duty, seat, choice),
            Step::SetBack { task, duty, setback } => {
                let posting = self.task(&task).and_then(|task| task.posting(duty));
                let ran_on = posting.and_then(|posting| Some((posting.runner()?.clone(), posting.probes)));
                if let (Cause::Limit { limit }, Some((runner, is_probe))) = (&setback.why, ran_on) {
                    self.meet_limit(&runner, *limit, is_probe);
                }
                self.change_posting(&task, duty, |posting| posting.set_back(setback, now))
            }
            Step::Exhausted { task, duty } => {
                self.change_posting(&task, duty, |posting| {
                    posting.exhausted.extend(posting.choice.as_ref().map(|choice| choice.rank));
                    (posting.failures, posting.outages, posting.early_exits) = (0, 0, 0);
                });
                if duty == Duty::Develop && self.run.is_none() {
                    self.change(&task, |task| task.loops = 0);
                }
            }
            Step::Reached { runner } => self.clear_outage(&runner),
            Step::Stopped { task } => self.stop(task.as_ref()),
            Step::Undone { task } => self.change(&task, |task| task.landed = None),
            Step::Revised(revision) => self.revise(*revision),
            Step::Asked(question) => self.ask(question),
            Step::Settled { number, approved } => self.settle(number, approved),
            Step::Slept { span } => self.postings_mut(is_running).for_each(|posting| posting.slept += span),
            Step::Nudged { task, duty } => {
                self.change_posting(&task, duty, |posting| posting.nudges.push(now))
            }
            Step::Stalled { task, duty, why } => {
                self.change_posting(&task, duty, |posting| (posting.stalled, posting.since) = (why, now));
            }
            Step::Tried { task, flags, .. } => self.change(&task, |task| {
                if let Some(survey) = task.submission.as_mut().and_then(|work| work.survey.as_mut()) {
                    survey.conclude(flags);
                }
            }),
            Step::Unchanged { .. } => {}
            Step::Late { task, branch, .. } => {
                self.change_posting(&task, Duty::Develop, |posting| posting.travels.late.push(branch))
            }
            Step::Relayed { task, duty, key } => {
                self.change_posting(&task, duty, |posting| posting.travels.relayed.push(key))
            }
            Step::Landed { task, commit, target, result } => self.change(&task, |task| {
                task.landed = Some(target);
                for version in task.versions.iter_mut().filter(|version| version.commit == commit) {
                    version.landed_as = Some(result.clone().unwrap_or_else(|| commit.clone()));
                }
            }),
            Step::Proposed { task, commit, address, head } => {
                self.change(&task, |task| task.propose(commit, address, head))
            }
            Step::Restacked { task, address, head } => self.change(&task, |task| {
                if let Some(pull) = &mut task.pull {
                    (pull.address, pull.head) = (address, head);
                }
            }),
            Step::Merged { task, result, .. } => {
                let target = self.commission.as_ref().map(|run| run.target.clone());
                self.change(&task, |task| task.settle_merge(target, result))
            }
            Step::Closed { task } => {
                self.change(&task, |task| task.pull.iter_mut().for_each(|pull| pull.is_closed = true))
            }
            Step::Held { task, why, log, .. } => {
                // A governed run counts these by the phase, as fix cycles.
                let counts = self.run.is_none();
                self.change(&task, |task| {
                    task.loops += u32::from(counts && task.is_charged_for(&why));
                    task.has_conflicted |= matches!(why, Fault::Conflict { .. });
                    if let (Some(pull), Fault::Feedback { feedback, .. }) = (&mut task.pull, &why) {
                        pull.heard.extend(feedback.iter().cloned());
                    }
                    task.held = Some((why, log));
                })
            }
            Step::Unfit { task, why, log, .. } => {
                self.change(&task, |task| (task.loops, task.held) = (task.loops + 1, Some((why, log))))
            }
            Step::Relocated { repository, checkout } => {
                self.charter.repository = Some(repository);
                self.charter.checkout = self.charter.checkout.take().and(Some(checkout));
                // Whatever became of their turns, it was the move that did it.
                for posting in self.postings_mut(is_running) {
                    (posting.state, posting.since, posting.setback) = (PostingState::Retrying, now, None);
                }
            }
            Step::Halted { why, log } => {
                if let Halt::Lost { tasks, .. } = &why {
                    tasks.iter().for_each(|id| self.change(id, Task::unland));
                }
                (self.halted, self.halts) = (Some((why, log)), self.halts + 1)
            }
        }
    }

    /// Whether it is halted for something that starting the dispatcher again will look at afresh. Work that the
    /// target has lost may have been dropped on purpose, so only an answer lands that again.
    pub(in crate::team) fn is_halted_until_resumed(&self) -> bool {
        self.halted.as_ref().is_some_and(|(halt, _)| !matches!(halt, Halt::Lost { .. }))
    }

    /// The Council has said to go on. That accepts what it was asked about, and no clock ran meanwhile.
    pub(super) fn resume(&mut self) {
        if let Some((Halt::Unreviewed { commits, .. }, _)) = &self.halted {
            self.tolerated.extend(commits.iter().map(|each| each.commit.clone()));
        }
        self.lift_halt();
        if self.paused.take().is_some() {
            let now = self.clock;
            self.postings_mut(is_running).for_each(|posting| posting.since = now);
        }
    }

    /// Whether the Council has stopped it, or any task that is not done.
    pub fn has_stops(&self) -> bool {
        self.stopped || self.tasks.unfinished().any(|task| task.stopped)
    }

    /// The turns that are under way are over, and their seats are free, but their counts stand.
    fn stop(&mut self, only: Option<&TaskId>) {
        self.stopped |= only.is_none();
        for task in self.tasks.select_mut(|task| only.map_or(!task.postings.is_empty(), |id| id == task.id()))
        {
            task.stopped |= only.is_some();
            for posting in task.postings.iter_mut().filter(|posting| posting.state != PostingState::Over) {
                if posting.state == PostingState::Running {
                    posting.set_back(Setback::new(Cause::Stopped, String::new()), self.clock);
                }
                posting.state = PostingState::Over;
            }
        }
    }

    fn lift_halt(&mut self) {
        if self.halted.take().is_some() {
            self.postings_mut(|posting| posting.false_starts > 0)
                .for_each(|posting| posting.false_starts = 0);
        }
    }

    pub(super) fn postings_mut(
        &mut self,
        wanted: impl Fn(&Posting) -> bool + Copy,
    ) -> impl Iterator<Item = &mut Posting> {
        let tasks = self.tasks.select_mut(move |task| task.postings.iter().any(wanted));
        tasks.flat_map(|task| &mut task.postings).filter(move |posting| wanted(posting))
    }

    pub(super) fn clear_outage(&mut self, runner: &str) {
        self.outages.remove(runner);
        let on_it = self
            .postings_mut(|posting| posting.probes && posting.runner().is_some_and(|own| own.name == runner));
        on_it.for_each(|posting| posting.probes = false);
    }

    fn post(&mut self, id: &TaskId, duty: Duty, seat: SeatName, choice: Option<Choice>) {
        let (ship, since) = (self.ship_for(id, duty), self.clock);
        for each in self.seats.iter_mut().filter(|each| each.name == seat || each.is_held_by(&ship.id)) {
            each.unit = (each.name == seat).then(|| ship.clone());
        }
        self.tasks.enter_ship(&ship.id, id);
        let runner = choice.as_ref().map(|choice| choice.runner.clone());
        let probes = runner.as_ref().is_some_and(|runner| self.outages.contains_key(&runner.name));
        self.change(id, |task| {
            let last = task.postings.extract_if(.., |posting| posting.duty == duty).next();
            let took_over_from = last
                .as_ref()
                .and_then(Posting::runner)
                .filter(|last| Some(*last) != runner.as_ref())
                .cloned();
            let host = choice.as_ref().and_then(|choice| choice.host.as_ref());
            let mut travels = last.as_ref().map(|last| last.travels.clone()).unwrap_or_default();
            travels.has_moved = last.as_ref().is_some_and(|last| last.host() != host);
            travels.hosts.extend(host.filter(|host| !travels.hosts.contains(host)).cloned());
            let kept = |last: Posting| {
                (
                    last.turn,
                    last.failures,
                    last.outages,
                    last.false_starts,
                    last.early_exits,
                    last.exhausted,
                    last.setback,
                )
            };
            let (turn, failures, outages, false_starts, early_exits, exhausted, setback) =
                last.map(kept).unwrap_or_default();
            let (slept, nudges, stalled) = Default::default();
            task.postings.push(Posting {
                duty,
                ship,
                seat,
                turn: turn + 1,
                state: PostingState::Running,
                since,
                failures,
                outages,
                false_starts,
                early_exits,
                choice,
                took_over_from,
                travels,
                exhausted,
                probes,
                slept,
                nudges,
                setback,
                stalled,
            });
        });
    }

    fn change_posting(&mut self, id: &TaskId, duty: Duty, change: impl FnOnce(&mut Posting)) {
        self.change(id, |task| {
            task.postings.iter_mut().find(|posting| posting.duty == duty).map(change);
        });
    }
}
