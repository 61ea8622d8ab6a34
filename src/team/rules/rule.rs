//! The rules by name. A name is stable: it is the `code` of the refusal.

use crate::base::name::words;

words! {
    /// A reason for refusing.
    Rule {
        TeamSize = "team-size",
        BadRoster = "bad-roster",
        AlreadyInTeam = "already-in-team",
        MemberFormsTeam = "member-forms-team",
        SubTeamOpen = "sub-team-open",
        TeamDissolved = "team-dissolved",
        TeamPaused = "team-paused",
        NotInTeam = "not-in-team",
        NotOrchestrator = "not-orchestrator",
        Superseded = "superseded",
        NotLead = "not-lead",
        NotCouncil = "not-council",
        NotMember = "not-member",
        TeamBoundary = "team-boundary",
        TeamMailKept = "team-mail-kept",
        UnknownTask = "unknown-task",
        UnknownAssignee = "unknown-assignee",
        UnknownDependency = "unknown-dependency",
        DuplicateTask = "duplicate-task",
        DependencyCycle = "dependency-cycle",
        BadInput = "bad-input",
        WrongStatus = "wrong-status",
        NotAssigned = "not-assigned",
        AlreadyClaimed = "already-claimed",
        NotReady = "not-ready",
        NothingReady = "nothing-ready",
        NotTaskOwner = "not-task-owner",
        WrongRepository = "wrong-repository",
        DirtyWorktree = "dirty-worktree",
        GitUnfinished = "git-unfinished",
        CheckFailed = "check-failed",
        Empty = "empty",
        NotTests = "not-tests",
        TestsFrozen = "tests-frozen",
        FlagsPending = "flags-pending",
        FlagsOpen = "flags-open",
        FlagsReferred = "flags-referred",
        ErrorNeedsEvidence = "error-needs-evidence",
        SelfReview = "self-review",
        NotReviewer = "not-reviewer",
        WorkSealed = "work-sealed",
        OriginRequired = "origin-required",
        BlockNeedsError = "block-needs-error",
        UnmetNeedsError = "unmet-needs-error",
        ErrorNeedsBlock = "error-needs-block",
        TaskLocked = "task-locked",
        Echo = "echo",
        GateFailed = "gate-failed",
        Dispatched = "dispatched",
        OnlyLanding = "only-landing",
        BuiltOn = "built-on",
        NotGoverned = "not-governed",
        MissingRole = "missing-role",
        OverLimit = "over-limit",
        PhaseOrder = "phase-order",
        IllegalOrder = "illegal-order",
        SeparatePowers = "separate-powers",
        NotForRole = "not-for-role",
        UntracedCriterion = "untraced-criterion",
        Escalated = "escalated",
        BudgetSpent = "budget-spent",
        InterviewFirst = "interview-first",
        DiagnoseFirst = "diagnose-first",
        UnheardOrder = "unheard-order",
    }
}

impl Rule {
    /// Whether the request itself made no sense, as opposed to being forbidden.
    pub fn is_bad_input(self) -> bool {
        matches!(
            self,
            Self::UnknownTask
                | Self::UnknownAssignee
                | Self::UnknownDependency
                | Self::DuplicateTask
                | Self::BadInput
                | Self::NotGoverned
        )
    }

    /// What the caller may do instead.
    pub fn instead(self) -> &'static str {
        match self {
            Self::TeamSize | Self::BadRoster => "name each member with --member HANDLE=ROLE",
            Self::AlreadyInTeam => "choose another unit, or dissolve its team first",
            Self::MemberFormsTeam => "ask the orchestrator to enroll you with --manager",
            Self::SubTeamOpen => "its manager dissolves it with `legion team dissolve`",
            Self::TeamDissolved => {
                "it has ended; for more work, start another, as with `fleet run --task TEXT`"
            }
            Self::TeamPaused => "the lead resumes it with `legion team resume`",
            Self::NotInTeam | Self::TeamBoundary => "mail the team's orchestrator",
            Self::NotOrchestrator => {
                "ask the orchestrator by mail; for a new task, use `legion task request --title T`"
            }
            Self::Superseded => "stop: the task has gone on without this attempt, and its commits are kept",
            Self::NotLead => "ask the lead by mail",
            Self::NotCouncil => "ask with `legion mail send --to council`",
            Self::NotMember => "leave the work, and its review, to the members",
            Self::TeamMailKept => "ack it",
            Self::UnknownTask | Self::UnknownDependency | Self::DuplicateTask => {
                "`legion task list` shows the ids in use"
            }
            Self::UnknownAssignee => "`legion team show` lists the members and their roles",
            Self::DependencyCycle => "take one of those dependencies out",
            Self::BadInput => "correct that, and try again",
            Self::WrongStatus | Self::NotTaskOwner => "`legion task show ID` says where it stands",
            Self::NotAssigned => "ask the lead to assign it to you",
            Self::AlreadyClaimed | Self::NotReady => "take another with `legion task claim --next`",
            Self::NothingReady => "wait with `legion mail await`",
            Self::WrongRepository => "run this in your own worktree",
            Self::DirtyWorktree => "commit those files or remove them",
            Self::GitUnfinished => "finish or abort it, and submit again",
            Self::CheckFailed => {
                "fix the cause, commit, and submit again; `legion receipt show ID` has the log"
            }
            Self::Empty => "commit your work; if the task needs none, say why with --no-change REASON",
            Self::NotTests => {
                "commit only tests, which the checks run and which fail for now; or say why not with --no-change REASON"
            }
            Self::TestsFrozen => {
                "put them back; if one is wrong, first say why with `legion task dispute ID --tests --reason TEXT`"
            }
            Self::FlagsPending => "wait for its mail; if no dispatcher is running, `fleet tick` makes them",
            Self::FlagsOpen => {
                "accept each with --accept N=REASON, or send the work back with --verdict block --finding TEXT --flag N"
            }
            Self::FlagsReferred => "leave it there: it comes back for review if the Council accepts them",
            Self::SelfReview | Self::NotReviewer => "leave it to the member named",
            Self::WorkSealed => "submit your own task, and wait for the others",
            Self::OriginRequired => "give each error and warning an origin: code, spec, intent or defer",
            Self::BlockNeedsError | Self::UnmetNeedsError | Self::ErrorNeedsEvidence => {
                "give each error as --finding TEXT with --at FILE:LINE, --deleted FILE:LINE, --receipt ID or --flag N"
            }
            Self::ErrorNeedsBlock => "use --verdict block, or make it a warning",
            Self::TaskLocked | Self::Echo => {
                "the Council rules on it: `fleet needs`, or `legion task resolve ID --ruling WORDS`"
            }
            Self::Dispatched => {
                "finish what your brief asks, or say why not with `legion task block ID --reason T`"
            }
            Self::BuiltOn => "undo those first, the last one first",
            Self::OnlyLanding => "the run lands it by itself: `fleet resume`",
            Self::NotGoverned => {
                "`legion gov runs` lists the governed runs, and `legion gov start` begins one"
            }
            Self::MissingRole => "give the plan's `roles` a developer, a reviewer, a tester and an inspector",
            Self::OverLimit => "stay within it; `legion config list` shows the `gov` limits",
            Self::PhaseOrder => "move the task to a later phase, or leave `phase` out",
            Self::IllegalOrder => "`legion gov status` shows the stage",
            Self::SeparatePowers => "leave it to the role that it is for",
            Self::NotForRole => "`legion task show ID` and `legion gov status` show what is yours to see",
            Self::UntracedCriterion => {
                "run `legion verify -- CMD` on the unchanged worktree for each criterion, and pass --trace N=RECEIPT"
            }
            Self::Escalated => "the Council rules on it: `legion gov resolve ID --ruling WORDS`",
            Self::BudgetSpent => {
                "the Council raises it with `legion gov budget`, or ends the run with `legion gov abort`"
            }
            Self::InterviewFirst => "ask with `legion gov ask QUESTION`, and have it answered",
            Self::UnheardOrder => "carry out the order, and then submit again",
            Self::DiagnoseFirst => "legion governor diagnose --cause SENTENCE --approach TEXT",
            Self::GateFailed => {
                "finish that work, or end the team with `legion team dissolve --force --reason T`"
            }
        }
    }
}
