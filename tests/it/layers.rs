//! Imports point down the layers, and only the command line prints or reads the environment.

use std::collections::BTreeMap;

const LAYERS: &[&[&str]] = &[
    &["base"],
    &["hub"],
    &["git", "mux", "harness", "host"],
    &["unit", "forge"],
    &["mail", "driver"],
    &["evidence"],
    &["flags", "source"],
    &["worktree"],
    &["ship"],
    &["decision", "governor"],
    &["team"],
    &["hook"],
    &["fleet"],
    &["ops"],
];

#[test]
fn no_layer_reaches_up_or_out() {
    let src = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for (depth, modules) in LAYERS.iter().enumerate() {
        let above =
            LAYERS[depth + 1..].concat().into_iter().chain(["cli"]).map(|module| format!("crate::{module}"));
        let outside = ["env::var", "env::args", "env::current_dir", "io::stdout", "io::stderr", "io::stdin"];
        let forbidden: Vec<String> = above.chain(outside.map(String::from)).collect();
        for file in
            modules.iter().flat_map(|module| walkdir::WalkDir::new(src.join(module))).map(Result::unwrap)
        {
            let code = std::fs::read_to_string(file.path()).unwrap_or_default();
            let is_exempt = file.path().ends_with("base/inherited.rs");
            let found = forbidden.iter().find(|word| code.contains(*word) && !is_exempt);
            assert_eq!(found, None, "in {}", file.path().display());
        }
    }
}

/// The files of `folder`, each with those beside it that it names.
fn imports(folder: &str) -> BTreeMap<String, Vec<String>> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(folder);
    let read = |file: std::path::PathBuf| {
        let name = file.file_stem()?.to_str().filter(|name| *name != "mod")?.to_owned();
        Some((name, std::fs::read_to_string(&file).ok()?))
    };
    let files =
        BTreeMap::from_iter(folder.read_dir().unwrap().filter_map(|entry| read(entry.unwrap().path())));
    let siblings = |code: &String| {
        let paths = code.split("super::").skip(1).map(|rest| match rest.strip_prefix('{') {
            Some(list) => list.split('}').next().unwrap(),
            None => rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap(),
        });
        let names = paths.flat_map(|path| path.split([',', ':'])).map(str::trim);
        names.filter(|name| files.contains_key(*name)).map(String::from).collect()
    };
    files.iter().map(|(name, code)| (name.clone(), siblings(code))).collect()
}

#[test]
fn the_rules_and_the_ships_have_no_import_cycle() {
    for folder in ["ship", "team/rules"] {
        let mut left = imports(folder);
        while let Some(leaf) =
            left.keys().find(|file| left[*file].iter().all(|used| !left.contains_key(used)))
        {
            left.remove(&leaf.clone());
        }
        assert!(left.is_empty(), "in {folder}: {left:?}");
    }
}

#[test]
fn only_the_harness_layer_tells_one_vendor_from_another() {
    let src = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let names = ["Claude", "Codex", "Gemini", "OpenCode", "Cursor"].map(|name| format!("Harness::{name}"));
    let variables = ["\"CLAUDE_", "\"CODEX_", "\"GEMINI_", "\"OPENCODE_", "\"CURSOR_"].map(String::from);
    let files = walkdir::WalkDir::new(&src).into_iter().map(Result::unwrap);
    for file in files.filter(|file| !file.path().starts_with(src.join("harness"))) {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        let code = text.split("#[cfg(test)]").next().unwrap();
        let found = names.iter().chain(&variables).find(|word| code.contains(*word));
        assert_eq!(found, None, "in {}", file.path().display());
    }
}
