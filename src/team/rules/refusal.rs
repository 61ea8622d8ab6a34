//! Every way in which a team's rules say no, under the [`Rule`] that each breaks. They are worded only here.

use std::fmt;
use std::path::PathBuf;

use crate::base::name::nearest;
use crate::base::text::{clip, commas, count, some, suggestion};
use crate::checks::ReceiptId;
use crate::decision::DecisionId;
use crate::flags::Flag;
use crate::git::Operation;
use crate::mail::MessageId;
use crate::team::gate::Failure;
use crate::team::governance::ledger::MOST_BY_RULING;
use crate::team::governance::{GovEvent, MOST_REPEATS, Stage, Wave};
use crate::team::model::graph::GraphError;
use crate::team::{
    Duty, Event, Obstacle, Pause, Proof, Reason, Role, Rule, SeatName, Status, TaskId, TeamId, Verdict,
};
use crate::unit::Handle;

/// Refuses unless `holds`.
pub fn require(holds: bool, refusal: impl FnOnce() -> Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(refusal()) }
}

/// Makes [`Refusal`] from one table, so that a case's rule, facts and words stand together.
macro_rules! refusals {
    ($($rule:ident { $($case:ident $({ $($fact:ident: $kind:ty),+ })? => ($($words:tt)+),)+ })+) => {
        /// Why a command was refused. An `action` or a `what` completes the sentence, and is never compared.
        #[derive(Debug, PartialEq)]
        pub enum Refusal {
            /// Another of these, which is about one of several tasks.
            About { task: TaskId, refusal: Box<Refusal> },
            $($($case $({ $($fact: $kind),+ })?,)+)+
        }

        impl Refusal {
            /// The rule that was broken.
            pub fn rule(&self) -> Rule {
                match self {
                    Self::About { refusal, .. } => refusal.rule(),
                    $($(Self::$case { .. })|+ => Rule::$rule,)+
                }
            }
        }

        impl fmt::Display for Refusal {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                match self {
                    Self::About { task, refusal } => write!(f, "task {task}: {refusal}"),
                    $($(Self::$case $({ $($fact),+ })? => write!(f, $($words)+),)+)+
                }
            }
        }
    };
}

impl std::error::Error for Refusal {}

impl From<GraphError> for Refusal {
    fn from(error: GraphError) -> Self {
        match error {
            GraphError::Duplicate(task) => Self::DuplicateTask { task },
            GraphError::UnknownDependency { task, on, known } => Self::UnknownDependency {
                near: nearest(on.as_str(), known.iter().map(TaskId::as_str)),
                task,
                on,
            },
            GraphError::Cycle(ring) => Self::Cycle { ring },
        }
    }
}

impl Refusal {
    /// Says which task it is about.
    pub fn about(self, task: &TaskId) -> Self {
        Self::About { task: task.clone(), refusal: Box::new(self) }
    }
}

refusals! {
    TeamSize {
        SeatCount { seats: usize, least: usize, most: usize } => (
            "besides its orchestrator a team has {least} to {most} seats, and this has {}",
            if seats > most { "more".to_owned() } else { seats.to_string() }
        ),
        NoFreeSeat { most: usize } => ("a team has at most {most} seats"),
    }
    BadRoster {
        FormedAlready => ("the team is formed already"),
        PresetUnstaffed => ("the build preset needs a developer and a reviewer"),
        OrchestratorSeated { unit: Handle } => ("{unit} is the orchestrator, who neither submits nor reviews"),
        SeatedTwice { unit: Handle } => ("{unit} already has a seat"),
        LeadJudges { unit: Handle, role: Role } => ("{unit} is the lead, who is never a {role}"),
        ManagerUnseated { name: String } => ("the manager {name} is not a member"),
    }
    AlreadyInTeam {
        AlreadyInTeam { unit: Handle, team: TeamId } => ("{unit} is already in {team}"),
    }
    MemberFormsTeam {
        NotManager { unit: Handle, team: TeamId } => ("{unit} is a member of {team}, and not a manager"),
    }
    SubTeamOpen {
        SecondSubTeam { unit: Handle, first: TeamId } => ("{unit} already has the sub-team {first}"),
        SubTeamsOpen { teams: Vec<TeamId> } => ("the sub-team {} must dissolve first", commas(teams)),
    }
    TeamDissolved {
        Ended { team: TeamId, status: &'static str } => ("{team} is {status}"),
    }
    TeamPaused {
        Paused { team: TeamId, why: Pause } => ("{team} is paused: {why}"),
    }
    NotInTeam {
        Outsider { unit: Handle, team: TeamId, orchestrator: Handle } =>
            ("{unit} is not in {team}, whose orchestrator is {orchestrator}"),
    }
    NotOrchestrator {
        NotOrchestrator { orchestrator: Handle, action: &'static str } =>
            ("only the orchestrator, {orchestrator}, may {action}"),
        NotDispatcher => ("only the dispatcher records that"),
    }
    Superseded {
        Superseded { ship: Handle, turn: u32 } => ("turn {turn} of {ship} is not the one that its team has on this host"),
    }
    NotLead {
        NotLead { lead: Handle, action: &'static str } => ("only the lead, {lead}, may {action}"),
    }
    NotCouncil {
        AwaitsRuling { task: TaskId } =>
            ("{task} has a question about what is wanted, which only the person in charge can answer"),
        CouncilAccepts => ("in this team only the Council accepts a flag"),
        CouncilAcceptsSecret => ("only the Council accepts a `secret` flag"),
        CouncilAcceptsAlone => ("only the Council accepts a flag with no --verdict"),
        CouncilAnswers => ("only the Council answers the dispatcher's questions"),
        CouncilOnly { action: &'static str } => ("only the Council may {action}"),
        CouncilDefers => ("only the person in charge can defer a task"),
        CouncilUndefers => ("only the Council brings back a task that it deferred"),
        CouncilResolves => ("only the Council's ruling resolves a question of intent"),
    }
    NotMember {
        NoSeat { unit: Handle, team: TeamId, action: &'static str } =>
            ("{unit} has no seat in {team}, so may not {action}"),
        Exited { unit: Handle } => ("{unit} has exited"),
    }
    TeamBoundary {
        AcrossTeams { member: Handle, team: TeamId, other: Handle, orchestrator: Handle } =>
            ("{member} is a member of {team} and {other} is not; its orchestrator is {orchestrator}"),
    }
    TeamMailKept {
        MailKept { message: MessageId, team: String } => ("message {message} is part of the record of {team}"),
    }
    UnknownTask {
        UnknownTask { team: TeamId, task: TaskId, near: Vec<String> } =>
            ("{team} has no task {task}{}", suggestion(near)),
        AmbiguousTask { name: TaskId, tasks: Vec<TaskId> } =>
            ("more than one task begins with {name}: {}", some(tasks, 10)),
    }
    UnknownAssignee {
        UnknownAssignee { name: String, team: TeamId } =>
            ("\"{}\" is neither a role nor a member of {team}", clip(name, 80)),
    }
    UnknownDependency {
        UnknownDependency { task: TaskId, on: TaskId, near: Vec<String> } =>
            ("task {task} depends on {on}, which is not a task{}", suggestion(near)),
    }
    DuplicateTask {
        DuplicateTask { task: TaskId } => ("the task id {task} is a duplicate"),
    }
    DependencyCycle {
        Cycle { ring: Vec<TaskId> } =>
            ("these tasks form a cycle: {}", ring.iter().map(TaskId::as_str).collect::<Vec<_>>().join(" → ")),
    }
    BadInput {
        Empty { what: &'static str } => ("the {what} is empty"),
        TooLong { what: &'static str, bytes: usize } => ("the {what} is over the limit of {} KiB", bytes >> 10),
        ReservedId => ("the task id FINAL is reserved for the final review"),
        Unchecked { task: TaskId } => ("{task} has no check, and this run lands only what is tested"),
        TooManyTasks { tasks: usize, most: usize } => ("that makes {tasks} tasks, and the limit is {most}"),
        UnknownEntry { entry: String } => ("{entry} is not an open entry of the trail"),
        UnknownContract { finding: usize, contracts: usize } =>
            ("finding {finding} names a contract, and the team has {contracts}, counted from 1"),
        UnknownCriterion { flag: &'static str, task: TaskId, criteria: usize } =>
            ("{flag} counts from 1, and {task} has {criteria} criteria"),
        UnknownFlag { task: TaskId, flags: usize } => ("--accept counts from 1, and {task} has {}", count(*flags, "flag")),
        NoSentence { flag: usize } => ("the reason for accepting flag {flag} must be a sentence that says why the change is right"),
        HasChanged { files: usize } => ("--no-change was given, but the commit changes {}", count(*files, "file")),
        TraceOutOfStage => ("--trace is for the tester, in the test stage"),
        YesOrNo { question: DecisionId } => ("{question} is a question of yes or no"),
        CouncilEscalates => ("the Council has nobody to escalate to"),
        Unscored { seat: SeatName } => ("{seat} is not a scored seat"),
        WhichTask { waiting: usize } => ("{waiting} tasks wait for that, so name one"),
    }
    WrongStatus {
        WrongStatus { task: TaskId, action: &'static str, status: Status, why: Option<Box<Reason>> } =>
            ("{task} cannot be {action}: it is {status}{}", aside(why)),
        IllegalMove { task: TaskId, from: Status, to: Status } => ("{task} cannot go from {from} to {to}"),
        NoSuchDuty { task: TaskId, status: Status } => ("{task} is {status}"),
        NotLanded { task: TaskId } => ("{task} has not landed, so there is nothing to undo"),
        Resubmitted { task: TaskId } => ("{task} was submitted again meanwhile"),
        NoTestsToDispute { task: TaskId } => ("{task} has no acceptance tests to dispute"),
        NothingToDispute { task: TaskId } => ("{task} has no rejection to dispute"),
        NoCase { task: TaskId, status: Status } => ("{task} is {status}, and not before the inspector"),
        Uncontested { task: TaskId } => ("{task} has no contested work to accept"),
        QuestionClosed { question: DecisionId } => ("{question} no longer needs an answer"),
        FinalAssigned => ("the final review goes to the reviewers"),
        CompleteAmended { task: TaskId } => ("{task} cannot be amended, but to drop a check: it is complete"),
    }
    NotAssigned {
        NotAssigned { task: TaskId, assignee: Option<String> } =>
            ("{task} is assigned to {}", assignee.as_deref().unwrap_or("nobody")),
        WrongSeat { seat: SeatName, duty: Duty, task: TaskId } => ("{seat} may not {duty} {task}"),
    }
    AlreadyClaimed {
        Claimed { task: TaskId, owner: String } => ("{task} is already claimed by {owner}"),
        DispatchedAlready { task: TaskId, seat: SeatName } => ("{task} or {seat} has a ship at work already"),
    }
    NotReady {
        NotReady { task: TaskId, obstacle: Obstacle } => ("{task} is not ready: {obstacle}"),
    }
    NothingReady {
        NothingReady { member: String } => ("no task is ready for {member}"),
    }
    NotTaskOwner {
        NotOwner { task: TaskId, owner: Option<String>, unit: Handle, action: &'static str } =>
            ("{task} belongs to {}, so {unit} may not {action} it", owner.as_deref().unwrap_or("nobody")),
    }
    WrongRepository {
        WrongRepository { worktree: PathBuf, repository: PathBuf } =>
            ("{} is not a worktree of {}", worktree.display(), repository.display()),
    }
    DirtyWorktree {
        Uncommitted { files: Vec<String> } => ("the worktree has uncommitted changes: {}", some(files, 10)),
    }
    GitUnfinished {
        GitUnfinished { operation: Operation } => (
            "a {operation} is in progress: resolve and `git add` the files, then `git {operation} --continue`; \
             or undo it with `git {operation} --abort`"
        ),
    }
    CheckFailed {
        CheckFailed { proof: Box<Proof> } =>
            ("the check `{}` {} (receipt {})", proof.command, proof.outcome, proof.receipt),
        NoReceipt { check: String } => ("the check `{check}` has no receipt for this content"),
    }
    Empty {
        NoChange { task: TaskId } => ("nothing has been changed for {task}"),
    }
    NotTests {
        NotOnlyTests { files: Vec<String> } => ("a tester changes only test files, and these are not: {}", some(files, 10)),
        TestsPassAlready => ("the checks pass with these tests, before any work has been done"),
    }
    TestsFrozen {
        TestsFrozen { flag: Box<Flag> } => ("{} ({})", flag.detail, some(&flag.paths, 10)),
    }
    FlagsPending {
        Untried { task: TaskId } => ("the dispatcher has yet to make the extra check runs for {task}"),
    }
    FlagsOpen {
        FlagsOpen { task: TaskId, flags: Vec<(usize, Flag)> } => (
            "{task} cannot pass while a flag is open{}",
            flags.iter().map(|(number, flag)| format!("\nFlag {number}, {flag}")).collect::<String>()
        ),
    }
    FlagsReferred {
        FlagsReferred { task: TaskId } => ("{task} has open flags, which only the Council accepts, so it has been asked"),
    }
    ErrorNeedsEvidence {
        NoEvidence { finding: usize, why: String } => ("finding {finding} is an error with no evidence, as {why}"),
    }
    SelfReview {
        ReviewsOwnWork { unit: Handle, task: TaskId, others: Vec<String> } =>
            ("{unit} worked on {task}, so it goes to {}", commas(others)),
        AcceptsOwnWork { unit: Handle, task: TaskId, orchestrator: Handle } =>
            ("{unit} worked on {task}, so the orchestrator, {orchestrator}, accepts it"),
    }
    NotReviewer {
        NotReviewer { task: TaskId, duty: Duty, others: Vec<String> } =>
            ("{task} is for {} to {duty}", commas(others)),
    }
    WorkSealed {
        Sealed => ("work is hidden until every member has submitted"),
    }
    OriginRequired {
        NoOrigin { finding: usize, is_error: bool } =>
            ("finding {finding} is {} with no origin", if *is_error { "an error" } else { "a warning" }),
    }
    BlockNeedsError {
        BlockNeedsError { downgraded: Option<String> } =>
            ("a block needs an error with evidence, and there is none{}", downgrade(downgraded)),
    }
    UnmetNeedsError {
        UnmetNeedsError { unmet: usize, errors: usize, downgraded: Option<String> } => (
            "each unmet criterion needs an error with evidence: {unmet} unmet, {errors} found{}",
            downgrade(downgraded)
        ),
    }
    ErrorNeedsBlock {
        ErrorNeedsBlock { verdict: Verdict } => ("the verdict is {verdict}, but an error in the code stands"),
    }
    TaskLocked {
        Locked { task: TaskId, action: &'static str, why: Option<Box<Reason>> } =>
            ("{task} cannot be {action}: it is locked{}", aside(why)),
    }
    Echo {
        Echo { task: TaskId } => ("{task} is locked: {}", Reason::RepeatedSubmission),
    }
    GateFailed {
        GateShut { team: TeamId, failures: Vec<Failure> } => ("the gate of {team} is shut: {}", Reason::GateFailed { failures: failures.clone() }),
    }
    Dispatched {
        OtherDuty { unit: Handle, duty: Duty, task: TaskId } => ("{unit} was sent only to {duty} {task}"),
        NotForShips { action: &'static str } => ("a dispatched ship may not {action} a task"),
    }
    BuiltOn {
        BuiltOn { task: TaskId, by: Vec<TaskId> } => ("{task} cannot be undone, as landed work depends on it: {}", commas(by)),
    }
    OnlyLanding {
        OnlyLanding { task: TaskId } => ("under the dispatcher, only landing completes {task}"),
    }
    NotGoverned {
        NotGoverned { team: TeamId } => ("{team} is not a governed run"),
    }
    MissingRole {
        MissingRole { role: Role } => ("a governed run needs each of the four roles, and has no {role}"),
    }
    OverLimit {
        TooManyRepeats { given: u32, what: &'static str } =>
            ("the plan asks for {given} {what}, and the limit is {MOST_REPEATS}"),
        TooManyDispatches { planned: u32, most: u32 } =>
            ("a clean run takes {planned} dispatches, and the limit is {most}"),
        TooManyForPhases { tasks: usize, each: u32, phases: u32 } =>
            ("that makes {tasks} tasks, and the limit is {each} in each of {phases} phases"),
        PastLastPhase { task: TaskId, phase: usize, phases: u32 } =>
            ("{task} is in phase {phase}, and the limit is {}", count(*phases as usize, "phase")),
        PhaseTooBig { phase: usize, tasks: usize, most: u32 } =>
            ("phase {phase} has {tasks} tasks, and the limit is {most}"),
        RulingTooBig => ("a ruling moves a seat by at most {MOST_BY_RULING} GT"),
    }
    PhaseOrder {
        PhaseIntegrated { task: TaskId } => ("the phase of {task} has integrated, so add it as a new task"),
        DependsOnLater { task: TaskId, phase: usize, on: TaskId } =>
            ("{task} is in phase {phase} and depends on {on}, which is not in an earlier one"),
        PhaseClosed { task: TaskId, phase: usize, first: usize } =>
            ("{task} is in phase {phase}, and the first that is still open is {first}"),
    }
    IllegalOrder {
        NoStageLeft { asked: Stage } => ("{asked} cannot be dispatched: no stage is left"),
        OutOfOrder { asked: Stage, due: Stage, is_open: bool } =>
            ("{asked} cannot be dispatched: {due} {}", if *is_open { "is still running" } else { "comes next" }),
        NoWave { duty: Duty, task: TaskId } => ("it is not the time to {duty} {task}: no stage is open"),
        OtherWave { duty: Duty, task: TaskId, wave: Wave } => (
            "it is not the time to {duty} {task}: the open wave is {}",
            Event::Gov(GovEvent::Opened(wave.clone())).describe()
        ),
    }
    SeparatePowers {
        AwaitsInspector { task: TaskId } => ("{task} waits for the inspector's ruling"),
        NotInspector => ("only the inspector rules"),
        NotDeveloper => ("in a governed run only developers are given tasks"),
    }
    NotForRole {
        NotForRole { what: &'static str, role: Role } => ("in a governed run, {what} is not for a {role} to see"),
    }
    UntracedCriterion {
        Untraced { criterion: usize, task: TaskId } => ("criterion {criterion} of {task} is tied to no receipt"),
        AnothersReceipt { receipt: ReceiptId, criterion: usize } =>
            ("receipt {receipt}, for criterion {criterion}, was not run by this tester"),
        StaleReceipt { receipt: ReceiptId, criterion: usize } =>
            ("receipt {receipt}, for criterion {criterion}, is not for the submitted content"),
        EmptyReceipt { proof: Box<Proof>, criterion: usize } => (
            "receipt {}, for criterion {criterion}, is of `{}`, which cannot fail",
            proof.receipt,
            clip(&proof.command, 200)
        ),
        FailedReceipt { proof: Box<Proof>, criterion: usize } =>
            ("receipt {}, for criterion {criterion}, {}", proof.receipt, proof.outcome),
    }
    Escalated {
        Escalated { team: TeamId, matter: String } => ("{team} waits for the Council: {matter}"),
    }
    BudgetSpent {
        BudgetSpent { team: TeamId, why: Pause } => ("{team} cannot go on: {why}"),
    }
    InterviewFirst {
        InterviewFirst { needed: usize, answered: usize } => (
            "in the plan-govern posture a run starts after {needed} answered rounds of questions, and there have \
             been {answered}"
        ),
    }
    UnheardOrder {
        UnheardOrder { task: TaskId, orders: Vec<String> } => (
            "the Council, your user, has given {task} an order that outranks your brief:\n{}", orders.join("\n")
        ),
    }
    DiagnoseFirst {
        DiagnoseFirst { file: String } => (
            "{file} was edited three times while a check kept failing the same way, and no cause has been given"
        ),
    }
}

fn aside(why: &Option<Box<Reason>>) -> String {
    why.as_ref().map(|why| format!(" ({why})")).unwrap_or_default()
}

fn downgrade(why: &Option<String>) -> String {
    why.as_ref().map(|why| format!("; one was downgraded, as {why}")).unwrap_or_default()
}
