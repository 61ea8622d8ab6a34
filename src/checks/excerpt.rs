//! The part of a failed command's output that is worth an agent's reading.

use crate::base::pattern::Pattern;
use crate::base::text::count;

/// How many bytes are shown from the first failure on, and of the end.
const FAILURE: usize = 2000;
const END: usize = 1000;
/// How many lines before that failure may say what was being run.
const CONTEXT: usize = 2;
const LONGEST_LINE: usize = 300;

static FAILS: Pattern = Pattern::new(concat!(
    r"\b(FAIL|FAILED|FAILURES?|ERRORS?|Traceback|panicked|\w*(Error|Exception))\b|^\s*not ok\b|",
    r"\berror(\[\w+\]| \w+\d)?:|^\s*(✕|✖|✗|×|●)|^\s*\d+ failing",
));
/// A test that passes may have any of those words in its name.
static PASSES: Pattern =
    Pattern::new(r"^\s*(ok\b|✓|✔|PASS\b|--- PASS|=== RUN|# Subtest)|\b(ok|PASSED)\s*(\[.*\])?$");

/// `log` without colours: the whole of a short one, and of a long one its first failure and its end.
pub fn excerpt(log: &str) -> String {
    let plain = anstream::adapter::strip_str(log).to_string();
    // A progress bar draws over its line.
    let shown = plain.lines().map(|line| line.rsplit('\r').next().unwrap_or(line).trim_end());
    let lines: Vec<&str> = shown
        .filter(|line| !line.is_empty())
        .map(|line| &line[..line.floor_char_boundary(LONGEST_LINE)])
        .collect();
    if fitting(lines.iter(), FAILURE + END) == lines.len() {
        return lines.join("\n");
    }
    let end = lines.len() - fitting(lines.iter().rev(), END);
    let failure = lines[..end].iter().position(|line| FAILS.is_in(line) && !PASSES.is_in(line));
    let start = match failure {
        Some(line) => line.saturating_sub(CONTEXT),
        None => end - fitting(lines[..end].iter().rev(), FAILURE),
    };
    let stop = start + fitting(lines[start..end].iter(), FAILURE);
    let gap = |lines: usize| (lines > 0).then(|| format!("[{} left out]", count(lines, "line")));
    let parts =
        [gap(start), Some(lines[start..stop].join("\n")), gap(end - stop), Some(lines[end..].join("\n"))];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// How many of `lines` fit in `bytes`.
fn fitting<'l>(lines: impl Iterator<Item = &'l &'l str>, bytes: usize) -> usize {
    let mut used = 0;
    lines
        .take_while(|line| {
            used += line.len() + 1;
            used <= bytes
        })
        .count()
}

#[cfg(test)]
mod tests {
    use super::excerpt;

    #[test]
    fn a_short_log_loses_only_its_colours() {
        assert_eq!(excerpt("\x1b[32mok\x1b[0m 1\n\n10%\r100%\r\nnot ok 2\n"), "ok 1\n100%\nnot ok 2");
    }

    #[test]
    fn a_long_log_keeps_its_first_failure_and_its_end() {
        let passes = "test throws TypeError ... ok\n".repeat(2000);
        for failure in ["not ok 7 - adds", "--- FAIL: TestAdd", "src/a.ts(1,2): error TS2304: no", "  ✕ adds"]
        {
            let shown = excerpt(&format!("{passes}{failure}\nwanted 5\n{passes}1 failed\n"));
            assert!(shown.len() < 3100 && shown.ends_with("1 failed"), "{shown}");
            assert!(shown.contains(&format!("{failure}\nwanted 5")), "{shown}");
        }
        assert!(excerpt(&"x".repeat(100_000)).len() < 3100);
    }
}
