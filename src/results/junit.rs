//! Reading JUnit XML, in the many shapes that tools write it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Gap, Report, Status};

/// The largest file that is read. That is several hundred thousand tests.
pub(super) const MOST_BYTES: u64 = 64 << 20;

/// Why a file gives no results.
#[derive(Debug, thiserror::Error)]
enum JunitError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is not well-formed XML: {}", std::error::Error::source(.0).unwrap_or(.0))]
    Xml(#[from] quick_xml::Error),
    #[error("it is over the limit of {} MiB", MOST_BYTES >> 20)]
    TooLarge,
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it has no <testsuite> element; JUnit XML in UTF-8 is expected")]
    NotJunit,
    #[error("it ends in the middle of an element")]
    Truncated,
    #[error("it has a <testcase> with no name")]
    Nameless,
    #[error("it counts failures that none of its <testcase> elements has")]
    Miscounted,
}

/// The `<testcase>` that is being read.
struct Open {
    suite: String,
    name: String,
    status: Status,
    message: String,
    is_in_failure: bool,
}

/// What has been read so far.
#[derive(Default)]
struct Reading {
    report: Report,
    /// The name of each `<testsuite>` that is open.
    suites: Vec<String>,
    case: Option<Open>,
    is_junit: bool,
    counts_failures: bool,
}

/// The tests in the file at `path`, or else why it cannot be read.
pub(super) fn read(path: &Path) -> Report {
    let name = path.file_name().unwrap_or_default().display();
    load(path).and_then(|xml| parse(&xml)).unwrap_or_else(|error| Report::unreadable(name, error))
}

fn load(path: &Path) -> Result<String, JunitError> {
    if !path.metadata()?.is_file() {
        return Err(JunitError::NotAFile);
    }
    let mut bytes = Vec::new();
    if File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(JunitError::TooLarge);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn parse(xml: &str) -> Result<Report, JunitError> {
    let (mut reader, mut reading, mut depth) = (Reader::from_str(xml), Reading::default(), 0_usize);
    reader.config_mut().expand_empty_elements = true;
    loop {
        match reader.read_event()? {
            Event::Start(element) => {
                depth += 1;
                reading.open(&element)?;
            }
            Event::End(element) => {
                depth = depth.saturating_sub(1);
                reading.close(element.local_name().as_ref());
            }
            Event::Text(text) => reading.text(&text),
            Event::CData(text) => reading.text(&text),
            Event::GeneralRef(name) => {
                let written = format!("&{};", &*name);
                reading.text(&quick_xml::escape::unescape(&written).unwrap_or_default());
            }
            Event::Eof => break,
            _ => {}
        }
    }
    let Reading { report, is_junit, counts_failures, .. } = reading;
    if !is_junit {
        Err(JunitError::NotJunit)
    } else if depth > 0 {
        Err(JunitError::Truncated)
    } else if counts_failures && !report.has_failures() && report.gap.is_none() {
        Err(JunitError::Miscounted)
    } else {
        Ok(report)
    }
}

impl Reading {
    fn open(&mut self, element: &BytesStart) -> Result<(), JunitError> {
        let value = |name: &str| -> Result<String, quick_xml::Error> {
            let Some(attribute) = element.try_get_attribute(name)? else { return Ok(String::new()) };
            Ok(attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned())
        };
        match (element.local_name().as_ref(), &mut self.case) {
            ("testsuites", _) => self.is_junit = true,
            ("testsuite", _) => {
                self.is_junit = true;
                for counter in ["failures", "errors"] {
                    self.counts_failures |= value(counter)?.trim().parse().is_ok_and(|count: u64| count > 0);
                }
                self.suites.push(value("name")?);
            }
            ("testcase", _) => {
                let (class, name) = (value("classname")?, value("name")?);
                if name.is_empty() && class.is_empty() {
                    return Err(JunitError::Nameless);
                }
                let suite =
                    if class.is_empty() { self.suites.last().cloned().unwrap_or_default() } else { class };
                let status = match value("status")?.as_str() {
                    "notrun" | "disabled" | "skipped" => Status::Skipped,
                    "fail" | "failed" => Status::Failed,
                    _ => Status::Passed,
                };
                self.case = Some(Open { suite, name, status, message: String::new(), is_in_failure: false });
            }
            ("failure" | "error", Some(case)) => {
                (case.status, case.is_in_failure) = (Status::Failed, true);
                case.message += &(value("message")? + "\n");
            }
            ("failure" | "error", None) => {
                self.report.note(Gap::NotLoaded { suite: self.suites.last().cloned().unwrap_or_default() })
            }
            ("skipped", Some(case)) if case.status == Status::Passed => case.status = Status::Skipped,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str) {
        match (name, &mut self.case) {
            ("testsuite", _) => drop(self.suites.pop()),
            ("failure" | "error", Some(case)) => case.is_in_failure = false,
            ("testcase", Some(case)) => {
                self.report.add(&case.suite, &case.name, case.status, without_repeat(&case.message));
                self.case = None;
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        if let Some(case) = self.case.as_mut().filter(|case| case.is_in_failure) {
            case.message += text;
        }
    }
}

/// The body of a `<failure>` often has its `message` in it again.
fn without_repeat(message: &str) -> &str {
    message.split_once('\n').filter(|(first, rest)| rest.contains(first)).map_or(message, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(xml: &str) -> Vec<String> {
        let cases = parse(xml).unwrap().cases.into_iter();
        cases.map(|case| format!("{} {} {} {}", case.suite, case.name, case.status, case.message)).collect()
    }

    #[test]
    fn each_shape_of_a_result_is_read() {
        let xml = "\u{feff}<?xml version='1.0'?>\r\n<testsuites><testcase name='top'/>\
            <testsuite name='outer'><testsuite name='inner'>\
            <testcase name='a &amp; b'><failure message='1 &lt; 2'>at &#x78;<![CDATA[<y>]]></failure>\
            <system-out>noise</system-out></testcase></testsuite>\
            <testcase classname='C' name='e'><error/></testcase><testcase name='s'><skipped/></testcase>\
            <testcase name='d' status='notrun'/><testcase name='r'><flakyFailure/></testcase></testsuite></testsuites>";
        assert_eq!(
            lines(xml),
            [
                " top passed ",
                "inner a & b failed 1 < 2\nat x<y>",
                "C e failed ",
                "outer s skipped ",
                "outer d skipped ",
                "outer r passed "
            ]
        );
    }

    #[test]
    fn a_file_that_may_have_lost_a_failure_gives_no_results() {
        for (xml, cause) in [
            ("", "no <testsuite>"),
            ("<html><p/></html>", "no <testsuite>"),
            ("<testsuite><testcase name='a'/>", "ends in the middle"),
            ("<testsuite><testcase name='a'></testsuite>", "testcase"),
            ("<testsuite><testcase/></testsuite>", "no name"),
            ("<testsuite failures='1'><testcase name='a'/></testsuite>", "counts failures"),
            ("<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite><testcase name='&b;'/></testsuite>", "entity"),
            (&"<testsuite>".repeat(200_000), "ends in the middle"),
        ] {
            let error = parse(xml).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
