//! Each kind of file that users write, as they really save it, reads like the clean one.

use crate::support::{World, write};

/// The same text with other line endings, a byte-order mark, blank lines, trailing spaces, or keys in capitals.
fn variants(clean: &str) -> [String; 7] {
    let capitals = |line: &str| match line.split_once(':') {
        Some((key, rest)) if !key.contains('"') => format!("{}:{rest}\n", key.to_uppercase()),
        _ => format!("{line}\n"),
    };
    [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("\n\n{}", clean.replace('\n', "\n\n")),
        clean.replace('\n', "  \n"),
        clean.trim_end().to_owned(),
        clean.lines().map(capitals).collect(),
    ]
}

/// `read` must give the same for each variant of `file`. Saved as UTF-16, it must say so.
fn assert_alike(w: &World, file: &str, clean: &str, line: &str, wanted: &str) {
    let read = |bytes: &[u8]| {
        write(&w.repo.join(file), bytes);
        w.cmd("sh -ec").arg(line).run()
    };
    let expected = read(clean.as_bytes()).stdout;
    assert!(expected.contains(wanted), "{expected}");
    for variant in variants(clean) {
        let ran = read(variant.as_bytes());
        assert_eq!((ran.code, &ran.stdout), (Some(0), &expected), "{variant:?}: {}", ran.stderr);
    }
    let wide: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(read(&wide).stderr.contains("UTF-8"), "{file}");
}

/// Forms a team in a hub of its own.
const TEAM: &str =
    "rm -rf ../hub; for u in ada bo; do LEGION_UNIT=$u legion unit register --handle $u >/dev/null; done
    legion team form --member ada=developer --member bo=reviewer --plan ../plan.yaml >/dev/null";
const PLAN: &str = "mission: Ship it\nchecks:\n- 'true'\ntasks:\n- id: T1\n  title: First\n  assigned_to: developer\n  criteria:\n  - It works\n";

#[test]
fn a_plan() {
    assert_alike(
        &World::new(),
        "../plan.yaml",
        PLAN,
        &format!("{TEAM}; legion task show T1"),
        "Criterion 1: It works",
    );
}

#[test]
fn findings() {
    let w = World::new();
    write(&w.home.join("plan.yaml"), PLAN);
    let review = format!(
        "{TEAM}; (export LEGION_UNIT=ada; legion task claim T1; legion task submit T1 --summary Done) >/dev/null
        LEGION_UNIT=bo legion task review T1 --verdict block --findings ../findings.yaml --format table | sed -n '/^Review by/,$p'"
    );
    let clean = "- finding: It leaks\n  severity: error\n  origin: code\n  evidence:\n    at: readme\n";
    assert_alike(&w, "../findings.yaml", clean, &review, "│ shop");
}

#[test]
fn settings() {
    assert_alike(
        &World::new(),
        ".legion.yaml",
        "checks:\n- make\ngovernor:\n  mode: enforce\n",
        "legion config list",
        "enforce",
    );
}

#[test]
fn an_agent_definition() {
    let clean = "---\nharness: codex\nskills: a, b\nleash: auto-spec\n---\nBe blunt.\n";
    assert_alike(
        &World::new(),
        ".agents/agents/critic.md",
        clean,
        "legion agent resolve critic",
        "auto-spec",
    );
}

#[test]
fn spec_driven_development() {
    let w = World::with_boss();
    let show = "fleet missions --format json | grep -v dirty";
    let plan = "---\nstatus: active\ntodos:\n- status: done\n- status: pending\n---\n## NEXT\nTest it\n";
    assert_alike(&w, ".agents/plans/main.plan.md", plan, show, "Test it");
    let ledger = "{\"kind\": \"leash\", \"cr\": \"main\", \"leash\": \"auto-none\"}\n{\"kind\": \"gate\", \"cr\": \"main\", \"gate\": \"spec\", \"by\": \"agent\"}\n";
    assert_alike(&w, ".agents/spec/ledger.jsonl", ledger, show, "\"hal\": true");
}
