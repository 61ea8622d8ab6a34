//! What each posture denies. This is pure.

use crate::base::shell::{Call, Script};
use crate::unit::Posture;

/// Options of ours that take a program to run, or a file to write.
const REACHING: [&str; 4] = ["--", "--command", "--check", "--out"];

/// What `posture` has against a tool that edits files, or else against `script`.
pub fn objection(posture: Posture, script: Option<&Script>) -> Option<String> {
    let why = match (posture, script) {
        (Posture::Build, _) => return None,
        (Posture::Plan, Some(script)) if !script.edits() => return None,
        (_, Some(script)) if script.only_reads_or(runs_nothing_given) => return None,
        (Posture::Plan, _) => "edits are denied. Put what you would change in your plan",
        (_, None) => "edits are denied. The developers make them: add or amend a task",
        (_, Some(_)) => {
            "only plain reads are allowed, and the legion and fleet commands that run no program of yours. \
             Give long text with a quoted heredoc (<<'EOF'), and leave the rest to the team"
        }
    };
    Some(format!("your posture is {posture}, in which {why}"))
}

fn runs_nothing_given(call: &Call) -> bool {
    let reaches = |arg: &&str| REACHING.contains(&arg.split('=').next().unwrap_or(arg));
    match call.of_ours().as_deref() {
        None | Some(["hook" | "init" | "admin", ..] | ["mail", "hook", ..] | ["unit", "launch", ..]) => false,
        Some(["crew", verb, ..]) => *verb == "list",
        // A body may hold any text, and no option of these reaches further.
        Some(["mail", "send", ..] | ["send", ..] | ["gov", "ask" | "answer", ..]) => true,
        Some(args) => !call.is_computed() && !args.iter().any(reaches),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denies(posture: Posture, command: &str) -> bool {
        objection(posture, Some(&Script::read(command))).is_some()
    }

    #[test]
    fn govern_allows_reads_and_mail() {
        for command in [
            "cd src && git -C . log --oneline | head -5",
            "grep -rn 'a > b' . 2>/dev/null | sort -u; sed -n 1,20p readme",
            "cat $HOME/notes 2>&1",
            "legion --format json gov status",
            "legion verify",
            "legion mail send --to ada --body-file - <<'EOF'\nrm -rf `x` $(y) > z\nEOF",
            "legion send --to ada --body \"$(cat <<'EOF'\ntry --check\nEOF\n)\"",
            "legion gov start --plan - <<'EOF'\ngoverned: true\nEOF",
        ] {
            assert!(!denies(Posture::Govern, command), "{command}");
        }
    }

    #[test]
    fn govern_denies_what_cannot_be_shown_harmless() {
        for command in [
            "echo x >file",
            "cat a >&b",
            "ls; touch x",
            "echo $(touch x)",
            "cat <(touch x)",
            "./cat x",
            "PATH=. ls",
            "env -S 'touch x' ls",
            "find . -delete",
            "find . $X",
            "sed -n 1p -i x",
            "sort -o x",
            "git diff --output=x",
            "git -c core.pager=x log",
            "git branch new",
            "ls() { touch x; }; ls",
            "sh script",
            "sh -c 'touch x'",
            "cat <<EOF\n`touch x`\nEOF",
            "echo 'unclosed",
            "python3 -c 1",
            "legion verify -- touch x",
            "legion spawn --command=x",
            "fleet land a --check x",
            "legion $VERB",
            "legion hook",
        ] {
            assert!(denies(Posture::Govern, command), "{command}");
        }
    }

    #[test]
    fn plan_denies_only_edits() {
        assert!(objection(Posture::Plan, None).is_some() && objection(Posture::Build, None).is_none());
        assert_eq!(
            ["cargo test", "sed -i s/a/b/ x", "echo x >y"].map(|each| denies(Posture::Plan, each)),
            [false, true, true]
        );
    }
}
