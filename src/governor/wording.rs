//! What a result's words say of how its call went, for where an exit code is missing or hidden.

/// What the common test and build tools print only when a check has failed.
const FAILURES: [&str; 7] =
    ["FAILED", "--- FAIL", "FAIL ", "BUILD FAILURE", "error: could not compile", ": error TS", "make: ***"];

/// What programs print with an error. A passing test may print these too.
const ERRORS: [&str; 12] = [
    "Traceback (most recent call last)",
    "Error:",
    "ERROR",
    "error:",
    "Exception:",
    "Failure:",
    "fatal:",
    "panicked at",
    "No such file",
    "not found",
    "does not exist",
    "Permission denied",
];

const SUCCESSES: [&str; 7] = ["ok", "pass", "passed", "passes", "success", "successful", "successfully"];

/// A tool that fails says so within this many bytes. What follows may be a file's content.
const OPENING: usize = 160;
/// A program gives its verdict within this many bytes of the end.
const ENDING: usize = 2 << 10;

/// Whether a check's output says that it failed.
pub fn fails_a_check(output: &str) -> bool {
    FAILURES.iter().any(|sign| output.contains(sign))
}

/// Whether the result of a read or an edit is an error.
pub fn opens_with_an_error(result: &str) -> bool {
    has_an_error(&result[..result.floor_char_boundary(OPENING)])
}

/// Whether a program's output ends in an error.
pub fn ends_with_an_error(output: &str) -> bool {
    has_an_error(ending(output)) || fails_a_check(ending(output))
}

/// Whether a script is silent, or says that all is well.
pub fn ends_well(output: &str) -> bool {
    let is_success = |word: &str| SUCCESSES.iter().any(|known| known.eq_ignore_ascii_case(word));
    output.trim().is_empty() || ending(output).split(|c: char| !c.is_alphanumeric()).any(is_success)
}

fn has_an_error(text: &str) -> bool {
    ERRORS.iter().any(|sign| text.contains(sign))
}

fn ending(output: &str) -> &str {
    &output[output.ceil_char_boundary(output.len().saturating_sub(ENDING))..]
}
