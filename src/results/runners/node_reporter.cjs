// A reporter for `node --test` that writes one report, in the form that `results::Report` reads.
"use strict";
const { resolve } = require("node:path");

module.exports = async function* report(events) {
  const cases = [];
  let gap = null;
  // Tests are reported in order, so these are the names of those that enclose the current one.
  const names = [];
  for await (const { type, data } of events) {
    if (type === "test:start") {
      names.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:diagnostic" && /^(Error|Warning): .*asynchronous activity/.test(data.message)) {
      gap ??= { kind: "otherFailure" };
    } else if (type === "test:coverage") {
      const { thresholds = {}, totals } = data.summary;
      const reached = { line: totals.coveredLinePercent, branch: totals.coveredBranchPercent, function: totals.coveredFunctionPercent };
      if (Object.keys(reached).some((kind) => reached[kind] < thresholds[kind])) gap ??= { kind: "otherFailure" };
    } else if (type === "test:pass" || type === "test:fail") {
      const suite = (data.file ?? "").replace(/^file:\/\//, "");
      const { error } = data.details;
      const isIgnored = data.skip !== undefined || data.todo !== undefined;
      const failed = type === "test:fail" && !isIgnored;
      // A file is reported as a test if it has none, or fails outside of one.
      if (data.nesting === 0 && resolve(data.name) === suite) {
        if (failed) gap ??= cases.some((each) => each.suite === suite) ? { kind: "otherFailure" } : { kind: "notLoaded", suite };
      } else if (data.details.type !== "suite" || (failed && error.failureType !== "subtestsFailed")) {
        const cause = error?.cause ?? error;
        cases.push({
          suite,
          name: [...names.slice(0, data.nesting), data.name].join(" > "),
          status: failed ? "failed" : isIgnored ? "skipped" : "passed",
          message: failed ? String(cause.stack ?? cause) : "",
        });
      }
    }
  }
  yield JSON.stringify({ cases, gap }, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
};
