use expect_test::{Expect, expect};

use super::*;

/// A folder with these files.
fn project(files: &[(&str, &str)]) -> (tempfile::TempDir, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().canonicalize().unwrap();
    for (name, text) in files {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), text).unwrap();
    }
    (dir, root)
}

fn read(root: &Path, path: &str, by: Option<Grouping>) -> (Listing, Format, Selection) {
    let path = root.join(path);
    let input =
        if path.is_dir() { Input::Folder(path) } else { Input::Document(Document::load(&path).unwrap()) };
    match input.read(None, (by, None), root).unwrap() {
        (listing, Origin::Files(format, selection)) => (listing, format, selection),
        _ => unreachable!(),
    }
}

fn summary((listing, format, _): &(Listing, Format, Selection)) -> String {
    let list = |name: &str, items: &[String]| {
        if items.is_empty() { String::new() } else { format!(" {name}={}", items.join("|")) }
    };
    let line = |item: &Item| match &item.aside {
        Some(aside) => format!("- {}: {aside}\n", item.id),
        None => {
            let specs: Vec<_> =
                item.specs.iter().map(|file| file.file_name().unwrap().display().to_string()).collect();
            let lists = [
                list("after", &item.after),
                list("criteria", &item.criteria),
                list("touches", &item.touches),
                list("specs", &specs),
            ];
            format!("+ {}: {}{}\n", item.id, item.title, lists.concat())
        }
    };
    let notes = listing.notes.iter().map(|note| format!("! {note}\n"));
    format!(
        "{format}\n{}",
        listing.tasks.iter().chain(&listing.left_out).map(line).chain(notes).collect::<String>()
    )
}

/// Reads `path`, also as Windows would have saved it. Marking the first task done must then finish it alone,
/// and change no more than the lines that are shown.
#[track_caller]
fn check(files: &[(&str, &str)], path: &str, expected: Expect) {
    let outcome = |files: &[(&str, &str)]| {
        let (_dir, root) = project(files);
        let found = read(&root, path, None);
        let first = &found.0.tasks[0];
        let source = WriteBack { path: path.into(), format: found.1, selection: found.2.clone() };
        let Rewrite { file, text } = source.done(&root, &first.id, &first.title).unwrap();
        let old = std::fs::read_to_string(root.join(&file)).unwrap();
        std::fs::write(root.join(&file), &text).unwrap();
        let ids = |tasks: &[Item]| tasks.iter().map(|task| task.id.clone()).collect::<Vec<_>>();
        assert_eq!(ids(&read(&root, path, None).0.tasks), ids(&found.0.tasks[1..]));
        if found.1 != Format::Sdd {
            assert_eq!(
                source.undone(&root, (&first.id, &first.title), |_| Some(old.clone())).unwrap().text,
                old
            );
        }
        let changed = text.lines().filter(|line| !old.lines().any(|before| before == *line));
        summary(&found)
            + &changed
                .map(|line| format!("> {}\n", line.trim_start_matches('\u{feff}').trim()))
                .collect::<String>()
    };
    let plain = outcome(files);
    expected.assert_eq(&plain);
    let saved: Vec<_> =
        files.iter().map(|(_, text)| format!("\u{feff}{}", text.replace('\n', "\r\n"))).collect();
    assert_eq!(
        outcome(&files.iter().zip(&saved).map(|((name, _), text)| (*name, &**text)).collect::<Vec<_>>()),
        plain
    );
}

const TODO: &str = "\
# Shop
## Step 1
- [X] Cart
  - [ ] Empty it
  - [x] Fill it
- Paying
  1. [-] Take *cards*
     from anywhere
- [ ] ~~Cheques~~
- [ ] Tests
- [a link](x)
- [ ]
```
- [ ] An example
```
## Step 2 (optional)
* [] Tests
* [ ] FINAL

-[ ] No space
";

#[test]
fn a_checklist() {
    check(
        &[("TODO.md", TODO)],
        "TODO.md",
        expect![[r#"
            checklist
            + cart: Cart criteria=Empty it
            + take-cards-from-anywhere: Take *cards* from anywhere
            + tests: Tests
            + tests-step-2-optional: Tests after=cart|take-cards-from-anywhere|tests
            + final-2443: FINAL after=cart|take-cards-from-anywhere|tests
            - cheques: it is cancelled
            - task-e3b0: it has no text
            - line-14: it looks like a checkbox, but is no list item: it is code, a comment or in a table, or lacks the `- ` before it
            - line-20: it looks like a checkbox, but is no list item: it is code, a comment or in a table, or lacks the `- ` before it
            - a-link-x: it has no checkbox
            ! marked optional, in whole or in part, but included anyway: tests-step-2-optional, final-2443
            > - [x] Empty it
        "#]],
    );
}

#[test]
fn a_checklist_by_heading() {
    let (_dir, root) = project(&[("TODO.md", TODO)]);
    expect![[r#"
        checklist
        + step-1: Step 1 criteria=Empty it|Take *cards* from anywhere|Tests
        + step-2-optional: Step 2 (optional) after=step-1 criteria=Tests|FINAL
        - line-14: it looks like a checkbox, but is no list item: it is code, a comment or in a table, or lacks the `- ` before it
        - line-20: it looks like a checkbox, but is no list item: it is code, a comment or in a table, or lacks the `- ` before it
        ! marked optional, in whole or in part, but included anyway: step-2-optional
    "#]].assert_eq(&summary(&read(&root, "TODO.md", Some(Grouping::Heading))));
}

#[test]
fn an_edit_elsewhere_changes_neither_an_id_nor_what_a_task_says() {
    let long = "- [ ] Detach the sorting function from the writer, so that users can supply their own\n";
    let last = |text: &str| {
        let (_dir, root) = project(&[("TODO.md", text)]);
        read(&root, "TODO.md", None).0.tasks.pop().map(|task| (task.id, task.text))
    };
    assert_eq!(last(long), last(&format!("# List\n\n{}- [x] Old\n{long}", long.replace("own", "order"))));
}

#[test]
fn spec_kit() {
    let tasks = "\
# Tasks: Carts
- **[P]**: Can run in parallel
## Phase 1: Setup (Shared)
- [x] T001 Make src/
- [ ] T002 [P] Add `src/db.py` and GET /api/cart.json
## Phase 2: User Story 1 - Fill (Priority: P1)
**Independent Test**: A cart holds two things
### Tests
- [ ] T003 [US1] Test it in tests/test_cart.py.
```
## Not a phase
```
## Phase 3: User Story 2 - Empty
- [ ] T004 [US2] Empty it
## Phase 4: User Story 3 - Share
- [ ] T005 [US3] Share it [depends on T004]
## Phase 5: User Story 4 - Save
- [ ] T006 [US4] Save it
## Phase 6: Polish
- [ ] T007 Tidy up
## Dependencies
- **User Story 4 (P3)**: Depends on US1 - can run in parallel with US2
";
    check(
        &[("specs/001-carts/tasks.md", tasks), ("specs/001-carts/spec.md", "")],
        "specs/001-carts",
        expect![[r#"
        spec-kit
        + setup: Phase 1: Setup (Shared) criteria=T002 [P] Add `src/db.py` and GET /api/cart.json touches=src/db.py specs=spec.md
        + US1: Phase 2: User Story 1 - Fill (Priority: P1) after=setup criteria=T003 [US1] Test it in tests/test_cart.py.|A cart holds two things touches=tests/test_cart.py specs=spec.md
        + US2: Phase 3: User Story 2 - Empty after=setup criteria=T004 [US2] Empty it specs=spec.md
        + US3: Phase 4: User Story 3 - Share after=setup|US2 criteria=T005 [US3] Share it [depends on T004] specs=spec.md
        + US4: Phase 5: User Story 4 - Save after=setup|US1 criteria=T006 [US4] Save it specs=spec.md
        + polish: Phase 6: Polish after=US1|US2|US3|US4 criteria=T007 Tidy up specs=spec.md
        > - [x] T002 [P] Add `src/db.py` and GET /api/cart.json
    "#]],
    );
}

#[test]
fn kiro() {
    let tasks = "\
# Implementation Plan
- [x] 1. Storage
- [x] 1.1 Write
  - _Requirements: 2.1_
- [ ]* 1.2 Test
- [x] 2. Finished
- [ ] 3. (P) Cart
  - [-] 3.1 Fill
- [ ] 4. (P) Till
- [ ] 5. Ship
";
    check(
        &[("tasks.md", tasks), ("design.md", "")],
        "tasks.md",
        expect![[r#"
        kiro
        + 1: Storage criteria=1.2 Test specs=design.md
        + 3: Cart after=1 criteria=3.1 Fill specs=design.md
        + 4: Till after=1 specs=design.md
        + 5: Ship after=3|4 specs=design.md
        - 2: it is finished
        ! marked optional, in whole or in part, but included anyway: 1
        > - [x]* 1.2 Test
    "#]],
    );
}

#[test]
fn openspec() {
    let files = [
        (
            "openspec/changes/add-cart/tasks.md",
            "## 1. Build\n- [x] 1.1 Model\n- [ ] 1.2 View in `src/cart.ts`\n",
        ),
        ("openspec/changes/add-cart/proposal.md", ""),
        ("openspec/changes/add-till/proposal.md", "- [ ] Not a task"),
        ("openspec/changes/archive/2025-01-01-old/tasks.md", "- [ ] Try it by hand\n"),
    ];
    check(
        &files,
        "openspec",
        expect![[r#"
        openspec
        + add-cart: Add cart criteria=1.2 View in `src/cart.ts` touches=src/cart.ts specs=proposal.md
        - add-till: it has no checkboxes in a tasks.md yet
        - 2025-01-01-old: it is archived
        > - [x] 1.2 View in `src/cart.ts`
    "#]],
    );
}

#[test]
fn taskmaster() {
    let tasks = r#"{"master": {"tasks": [{"id": 1, "title": "Elsewhere", "status": "pending"}]}, "night": {"tasks": [
        {"id": 1, "title": "Cart", "status": "in-progress", "dependencies": [2], "testStrategy": "Fill one", "subtasks": [
            {"id": 1, "title": "Model", "status": "completed"},
            {"id": 2, "title": "View", "status": "pending", "dependencies": [1]}]},
        {"id": 2, "title": "Store", "status": "done", "dependencies": [3]},
        {"id": 3, "title": "Till", "Status": "Pending", "dependencies": ["1.2", 6, 9]},
        {"id": 4, "title": "Later", "status": "deferred"},
        {"id": 5, "title": "After that", "status": "pending", "dependencies": [4]},
        {"id": 6, "title": "Never", "status": "cancelled"}]}}"#;
    let (_dir, root) = project(&[("tasks/tasks.json", tasks)]);
    assert_eq!(read(&root, "tasks", None).0.tasks[0].title, "Elsewhere");
    check(
        &[(".taskmaster/tasks/tasks.json", tasks), (".taskmaster/state.json", r#"{"currentTag": "night"}"#)],
        ".taskmaster",
        expect![[r#"
        taskmaster
        + 1: Cart criteria=View|Fill one
        + 3: Till after=1
        - 2: it is finished
        - 4: it is deferred
        - 5: it waits for 4, which is open and not in this plan
        - 6: it is cancelled
        ! the tag master has 1 open task, which --tag would plan
        ! 3 depends on 6, which is cancelled, and goes ahead without it
        ! 3 depends on 9, which is not there, and is taken as finished
        > {"id": 1, "title": "Cart", "status": "done", "dependencies": [2], "testStrategy": "Fill one", "subtasks": [
        > {"id": 2, "title": "View", "status": "done", "dependencies": [1]}]},
    "#]],
    );
}

#[test]
fn ralph() {
    let stories = r#"{"project": "Shop", "userStories": [
        {"id": "US-3", "title": "Third", "priority": 10, "passes": false},
        {"id": "US-2", "title": "Second", "priority": 2, "passes": true},
        {"id": "US-1", "title": "First", "priority": 1, "passes": false, "acceptanceCriteria": ["It works"]}]}"#;
    check(
        &[("prd.json", stories)],
        "prd.json",
        expect![[r#"
        ralph
        + US-1: First criteria=It works
        + US-3: Third after=US-1
        - US-2: it is finished
        > {"id": "US-1", "title": "First", "priority": 1, "passes": true, "acceptanceCriteria": ["It works"]}]}
    "#]],
    );
    let stated = stories.replace(r#""priority": 1,"#, r#""priority": 1, "dependsOn": ["us-3"],"#);
    check(
        &[("prd.json", &stated)],
        "prd.json",
        expect![[r#"
        ralph
        + US-1: First after=US-3 criteria=It works
        + US-3: Third
        - US-2: it is finished
        > {"id": "US-1", "title": "First", "priority": 1, "dependsOn": ["us-3"], "passes": true, "acceptanceCriteria": ["It works"]}]}
    "#]],
    );
}

#[test]
fn backlog() {
    let task = |id: &str, status: &str, rest: &str| {
        format!("---\nid: {id}\ntitle: Do {id}\nstatus: {status}\nassignee: @me\n{rest}\n---\n")
    };
    let files = [
        ("backlog/config.yml", "statuses: [Open, Doing, Shipped]".to_owned()),
        ("backlog/tasks/readme.md", "About".to_owned()),
        ("backlog/tasks/shop-10 - Ten.md", task("SHOP-10", "Open", "dependencies: [task-2, task-01]")),
        (
            "backlog/tasks/shop-2 - Two.md",
            task("SHOP-2", "'Doing' # soon", "")
                + "## Acceptance Criteria\n- [ ] #1 It works\n- [x] #2 Met\n",
        ),
        ("backlog/tasks/shop-3 - Three.md", task("SHOP-3", "Shipped", "")),
        ("backlog/tasks/shop-4 - Four.md", "---\nid: SHOP-4\n".to_owned()),
        ("backlog/tasks/shop-5 - Five.md", task("SHOP-5", "Open", "dependencies: [SHOP-4]")),
        ("backlog/completed/task-1 - One.md", task("task-1", "Open", "")),
    ];
    check(
        &files.iter().map(|(name, text)| (*name, &**text)).collect::<Vec<_>>(),
        "backlog",
        expect![[r#"
        backlog
        + SHOP-2: Do SHOP-2 criteria=It works
        + SHOP-10: Do SHOP-10 after=SHOP-2
        - SHOP-3: it is finished
        - shop-4: its front matter is not closed
        - SHOP-5: it waits for shop-4, which is open and not in this plan
        - task-1: it is finished
        > status: Shipped # soon
    "#]],
    );
}

#[test]
fn beads() {
    let issues = r#"{"id":"s-1","title":"First epic","status":"open","issue_type":"epic","dependencies":[{"type":"blocks","depends_on_id":"s-1.1"},{"type":"blocks","depends_on_id":"s-0"}]}
{"id":"s-1.1","title":"Part","status":"in_progress","priority":1,"dependencies":[{"type":"parent-child","depends_on_id":"s-1"}]}
{"id":"s-1.2","title":"Other part","status":"open","priority":1,"dependencies":[{"type":"parent-child","depends_on_id":"s-1"},{"type":"related","depends_on_id":"s-2"}]}

{"id":"s-2","title":"After the epic","status":"blocked","priority":2,"dependencies":[{"type":"blocks","depends_on_id":"s-1"}]}
{"id":"s-0","title":"Urgent","status":"open","priority":0,"acceptance_criteria":"- [ ] One\n- Two"}
{"id":"s-3","title":"Gone","status":"tombstone"}
{"id":"s-4","title":"Stuck","status":"blocked"}
"#;
    check(
        &[(".beads/issues.jsonl", issues)],
        ".beads",
        expect![[r#"
        beads
        + s-0: Urgent criteria=One|Two
        + s-1.1: Part after=s-0
        + s-1.2: Other part after=s-0
        + s-2: After the epic after=s-1.1|s-1.2
        - s-1: it only groups others
        - s-3: it is cancelled
        - s-4: it is marked as blocked, and no task of this plan unblocks it
        > {"id":"s-0","title":"Urgent","status":"closed","priority":0,"acceptance_criteria":"- [ ] One\n- Two"}
    "#]],
    );
}

#[test]
fn sdd() {
    let events = r#"{"v":1,"type":"node","id":"op","kind":"operation"}
{"v":1,"type":"node","id":"a","kind":"mission","status":"open","touchSet":["old"]}
{"v":1,"type":"node","id":"b","kind":"mission","status":"open","hitlOrAfk":"hitl"}
{"v":1,"type":"node","id":"c","kind":"mission","status":"open"}
{"v":1,"type":"edge","kind":"RAW","from":"a","to":"b"}
{"v":1,"type":"edge","kind":"RAW","from":"b","to":"a"}
{"v":1,"type":"edge","kind":"RAW","from":"c","to":"b"}
{"v":1,"type":"tombstone","target":"edge","kind":"RAW","from":"b","to":"a"}
{"v":1,"type":"tombstone","target":"node","id":"c"}
{"v":1,"type":"node","id":"a","status":"claimed","touchSet":["cart"]}"#;
    check(
        &[("events.jsonl", events)],
        "events.jsonl",
        expect![[r#"
        sdd
        + a: Mission a: cart touches=cart
        + b: Mission b after=a
        - op: it only groups others
        ! meant to have a person in the loop, but included anyway: b
        > {"v":1,"type":"node","id":"a","status":"retired"}
    "#]],
    );
}

#[test]
fn other_spaces_and_line_ends_and_whole_numbers_with_a_point_change_nothing() {
    let seen = |name: &str, text: &str| summary(&read(&project(&[(name, text)]).1, name, None));
    let list = "- [ ] Cart\n  - [ ] Empty it\n- [ ] Pay\n";
    let tasks = r#"{"tasks": [{"id": 1, "title": "A", "status": "pending"}, {"id": 2, "title": "B", "status": "pending", "dependencies": [1]}]}"#;
    assert_eq!(seen("TODO.md", &list.replace(' ', "\u{a0}")), seen("TODO.md", list));
    assert_eq!(seen("TODO.md", &list.replace('\n', "\r")), seen("TODO.md", list));
    assert_eq!(seen("tasks.json", &tasks.replace("1,", "1.0,")), seen("tasks.json", tasks));
}

#[test]
fn headings_that_are_tasks() {
    let plan = "\
# Shop
Use no new crate.
## Chunk 1
### Task 1: Cart ✅
- [ ] Left over
### Task 2: Pay
- [ ] **Step 1:** Create it

Some prose.
#### Files
- [ ] **Step 2:** Commit
### Task 3: Ship
Only prose.
### Task 4: Docs
**Depends on:** Task 2
## Out of scope
### Task 5: Refunds
## Acceptance criteria
- [ ] All is green
";
    check(
        &[("plan.md", plan)],
        "plan.md",
        expect![[r#"
        checklist
        + task-2-pay: Task 2: Pay criteria=**Step 1:** Create it|**Step 2:** Commit
        + task-3-ship: Task 3: Ship after=task-2-pay
        + task-4-docs: Task 4: Docs after=task-2-pay
        - task-1-cart: it is finished
        - task-5-refunds: it is out of scope
        - all-is-green: it is a criterion, and no task
        > - [x] **Step 1:** Create it
        > - [x] **Step 2:** Commit
    "#]],
    );
    let (_dir, root) = project(&[("plan.md", plan)]);
    let listing = read(&root, "plan.md", None).0;
    assert!(listing.tasks[0].text.contains("Some prose.\n#### Files"));
    assert!(
        listing.opening.is_some_and(|text| text.contains("no new crate") && text.contains("All is green"))
    );
}

#[test]
fn closing_criteria_never_run_in_place_of_the_work() {
    let seen = |text: &str| summary(&read(&project(&[("plan.md", text)]).1, "plan.md", None));
    let all = [
        "# Plan\n## 1. Cart\nText\n## 2. Pay\nText\n## Definition of done\n- [ ] Green\n",
        "## Step 1: Cart\n## Step 2: Pay\n## Verification\n- [ ] Green\n",
        "## Cart\n**Acceptance criteria:**\n- [ ] Full\n## Pay\n### Acceptance criteria\n- [ ] Paid\n",
        "## Tasks\n- [ ] Cart\n## Success criteria\n- [ ] Green\n",
        "## [ ] Cart\n## [x] Pay\n",
    ];
    expect![[r#"
        checklist
        + 1-cart: 1. Cart
        + 2-pay: 2. Pay after=1-cart
        - green: it is a criterion, and no task
        checklist
        + step-1-cart: Step 1: Cart
        + step-2-pay: Step 2: Pay after=step-1-cart
        - green: it is a criterion, and no task
        checklist
        + cart: Cart criteria=Full
        + pay: Pay criteria=Paid
        checklist
        + cart: Cart
        - green: it is a criterion, and no task
        checklist
        + cart: Cart
        - pay: it is finished
    "#]]
    .assert_eq(&all.map(seen).concat());
}

#[test]
fn no_phase_is_dropped_or_run_out_of_turn() {
    let seen = |text: &str| {
        let (_dir, root) = project(&[("plan.md", text)]);
        let read =
            Input::Document(Document::load(&root.join("plan.md")).unwrap()).read(None, (None, None), &root);
        match read {
            Ok((listing, _)) => summary(&(listing, Format::Checklist, Selection::default())),
            Err(error) => format!("{error}\n"),
        }
    };
    let all = [
        "## Phase 1\n- [ ] Cart\n## Phase 2\n- Pay\n## Phase 3\n- [ ] Ship\n",
        "## Phase 1\n- [ ] Cart\n- Pay\n## Phase 2\n- Ship\n",
        "## Phase 1\n- Cart\n## Phase 2\n- Pay\n## Questions\n- [ ] Which port?\n",
        "## Fase 1\n- Cart\n## Fase 2\n- Pay\n## Success criteria\n### Phase 1\n- [ ] Full\n### Phase 2\n- [ ] Paid\n",
        "## v1.0\n- [ ] Pay\n## v0.9\n- [ ] Cart\n## Later\n- [ ] Ship\n",
        "- [ ] T1 Cart\n- [ ] T2 Pay (depends on T1)\n- [ ] Ship (depends on the weather)\n\n| T4 | [ ] |\n",
    ];
    expect![[r#"
        it is not clear whether its tasks are its 2 checkbox items or its 3 sections
        checklist
        + cart: Cart
        - phase-2: its section has no checkboxes; `--by heading` would plan it
        - pay: it has no checkbox
        checklist
        + phase-1: Phase 1
        + phase-2: Phase 2 after=phase-1
        - which-port: it is under no task's heading; `--by item` would plan each box
        checklist
        + fase-1: Fase 1
        + fase-2: Fase 2 after=fase-1
        - full: it is a criterion, and no task
        - paid: it is a criterion, and no task
        checklist
        + pay: Pay after=cart
        + cart: Cart
        + ship: Ship after=pay
        checklist
        + t1-cart: T1 Cart
        + t2-pay-depends-on-t1: T2 Pay (depends on T1) after=t1-cart
        + ship-depends-on-the-weather: Ship (depends on the weather)
        - line-5: it looks like a checkbox, but is no list item: it is code, a comment or in a table, or lacks the `- ` before it
    "#]].assert_eq(&all.map(seen).concat());
}

#[test]
fn a_checklist_that_states_its_order() {
    let list = "\
## 🚀 Phase 1: Basics
- [ ] Fill the cart
- [ ] Pay by card (after: Fill)
- [*] Starred
- [WIP] Begun
- [✅] Finished
## Phase 2
1. [ ] Ship
2. [ ] Track
   Depends on: 1, nothing-like-it
## Deferred loading
- [ ] Lazy images, depends on: Phase 2
## Out of scope (for now)
- [ ] Refunds
";
    check(
        &[("TODO.md", list)],
        "TODO.md",
        expect![[r#"
        checklist
        + fill-the-cart: Fill the cart
        + pay-by-card: Pay by card after=fill-the-cart
        + begun: Begun
        + ship: Ship after=fill-the-cart|pay-by-card|begun
        + track: Track after=fill-the-cart|pay-by-card|begun|ship
        + lazy-images: Lazy images after=ship|track
        - finished: it is finished
        - refunds: it is out of scope
        - line-4: its box holds "*", which is not known to mean open or done
        ! track depends on nothing-like-it, which is not there, and is taken as finished
        > - [x] Fill the cart
    "#]],
    );
}

#[test]
fn accents_and_a_stated_order_change_no_task() {
    let first = |text: &str| {
        let task = read(&project(&[("TODO.md", text)]).1, "TODO.md", None).0.tasks.remove(0);
        (task.id, task.title, task.criteria)
    };
    assert_eq!(
        first("- [ ] Cafe\u{301} (after: Tea)\n  - [ ] Cre\u{300}me\n- [ ] Tea"),
        first("- [ ] Café\n  - [ ] Crème")
    );
}

#[test]
fn a_trackers_export() {
    let linear = "ID,Title,Description,Status,Parent issue,Blocked by,Archived
S-1,Cart,\"Two\nlines\",Todo,,,
S-2,Pay,,QA,,\"S-1, S-3\",
S-3,Old,,Done,,,
S-4,Gone,,Backlog,,,2026-01-01
";
    check(
        &[("linear.csv", linear)],
        "linear.csv",
        expect![[r#"
        csv
        + S-1: Cart
        + S-2: Pay after=S-1
        - S-3: it is finished
        - S-4: it is archived
        ! these statuses are not known, and are taken as open: QA
        > lines",Done,,,
    "#]],
    );
    let jira = "An export\n\nSummary;Issue key;Issue id;Issue Type;Status;Parent;Outward issue link (Blocks);Outward issue link (Blocks)
Cart;S-2;102;Story;To Do;101;S-3;S-4
Shop;S-1;101;Epic;To Do;;;
Pay;S-3;103;Story;In Progress;101;;
Ship;S-4;104;Task;To Do;;;
";
    check(
        &[("jira.csv", jira)],
        "jira.csv",
        expect![[r#"
        csv
        + S-2: Cart
        + S-3: Pay after=S-2
        + S-4: Ship after=S-2
        - S-1: it only groups others
        > Cart;S-2;102;Story;Done;101;S-3;S-4
    "#]],
    );
    let untitled = Document { path: "jira.csv".into(), text: "Key,Type\nS-1,Task\nS-2,Bug\n".into() };
    assert!(matches!(
        Input::Document(untitled).read(None, (None, None), Path::new("")),
        Err(SourceError::NoTitles)
    ));
}

#[test]
fn what_holds_a_task_up_in_each_format() {
    let seen = |name: &str, text: &str| summary(&read(&project(&[(name, text)]).1, name, None));
    let beads = r#"{"id":"a","title":"Spawner","status":"closed"}
{"id":"b","title":"Child","status":"open","dependencies":[{"type":"parent-child","depends_on_id":"a"}]}
{"id":"c","title":"Gather","status":"open","dependencies":[{"type":"waits-for","depends_on_id":"a"}]}
{"id":"d","title":"Later","status":"open","defer_until":"2999-01-01T00:00:00Z"}
{"id":"e","title":"Due","status":"open","defer_until":"2020-01-01T00:00:00Z"}
{"id":"f","title":"Rescue","status":"open","dependencies":[{"type":"conditional-blocks","depends_on_id":"b"}]}
{"id":"g","title":"CI","status":"open","issue_type":"gate"}"#;
    let tasks = r#"{"tasks": [{"id": 1, "title": "A", "status": "pending", "subtasks": [{"id": 1, "title": "x", "dependencies": ["2.1"]}]},
        {"id": 2, "title": "B", "status": "pending", "subtasks": [{"id": 1, "title": "y"}, {"id": 2, "title": "z", "dependencies": [1, "1.1"]}]}]}"#;
    let bare = r#"[{"description": "First", "steps": ["It works"], "passes": false}, {"id": "b", "description": "Second", "passes": false}]"#;
    expect![[r#"
        beads
        + b: Child
        + c: Gather after=b
        + e: Due
        - a: it is finished
        - d: it is deferred
        - f: it is to be done only if b fails
        - g: it is a gate, and no work
        taskmaster
        + 1: A after=2 criteria=x
        + 2: B criteria=y|z
        ! a subtask of 2 depends on one of 1, which waits for 2; so that is not kept to
        ralph
        + first: First criteria=It works
        + b: Second after=first
    "#]]
    .assert_eq(&[seen("issues.jsonl", beads), seen("tasks.json", tasks), seen("prd.json", bare)].concat());
}
