//! Imports point down the layers, and only the command line prints or reads the environment.

const LAYERS: &[&[&str]] = &[
    &["base"],
    &["hub"],
    &["git", "mux", "harness"],
    &["unit"],
    &["mail"],
    &["evidence"],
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
            let found = forbidden.iter().find(|word| code.contains(*word));
            assert_eq!(found, None, "in {}", file.path().display());
        }
    }
}
