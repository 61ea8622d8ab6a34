//! A call of git, with its own options taken off.

use std::path::PathBuf;

use super::Call;

/// A call of git, past the options that come before its verb.
pub struct GitCall<'a> {
    pub dir: PathBuf,
    pub verb: &'a str,
    pub args: &'a [String],
}

impl<'a> GitCall<'a> {
    pub fn of(call: &'a Call) -> Option<Self> {
        if call.program != "git" {
            return None;
        }
        let (mut dir, mut rest) = (call.dir.clone(), &call.args[..]);
        loop {
            rest = match rest {
                [option, path, rest @ ..] if option == "-C" => {
                    dir.push(path);
                    rest
                }
                [option, _, rest @ ..] if ["-c", "--git-dir", "--work-tree"].contains(&option.as_str()) => {
                    rest
                }
                [option, rest @ ..] if option.starts_with('-') => rest,
                [verb, args @ ..] => return Some(Self { dir, verb, args }),
                [] => return None,
            };
        }
    }
}
