"""Has the runner of unittest, which Django's builds on, report each test's result."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator

    from legion_watcher import Report


def install(module: Any, new_report: type[Report]) -> None:
    """Wraps `TextTestRunner.run` of `unittest.runner`."""
    run = module.TextTestRunner.run

    def run_and_report(runner: Any, suite: Any) -> Any:
        if not new_report.is_wanted():
            return run(runner, suite)
        report = new_report()
        report.begin()
        report.claim()
        prefix = report.prefix(os.getcwd())
        if report.keep_going:
            runner.failfast = False
        if report.only and hasattr(suite, "_tests"):
            # A wanted test may be in a module that has failed to load.
            suite._tests = [
                test
                for test in leaves(suite)
                if name(test, prefix) in report.only or type(test).__name__ == "_FailedTest"
            ]
        planned = [name(test, prefix) for test in leaves(suite)]
        result = run(runner, suite)
        record(report, planned, result, prefix)
        if report.end():
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        report.release()
        return result

    module.TextTestRunner.run = run_and_report


def leaves(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "__iter__"):
        for each in suite:
            yield from leaves(each)
    elif suite is not None:
        yield suite


def name(test: Any, prefix: str) -> tuple[str, str]:
    """The class and the method, for a subtest those of its test."""
    whole = getattr(test, "test_case", test).id()
    # What fails or is skipped in a fixture has an id such as `setUpClass (tests.test_cart.Cart)`.
    fixture, _, owner = whole.partition(" (")
    if fixture.startswith(("setUp", "tearDown")) and owner:
        return (prefix + owner.rstrip(")"), fixture)
    suite, _, method = whole.rpartition(".")
    return (prefix + suite, method)


def record(report: Report, planned: list[tuple[str, str]], result: Any, prefix: str) -> None:
    failed: dict[tuple[str, str], str] = {}
    unexpected = [(test, "It was expected to fail.") for test in result.unexpectedSuccesses]
    for test, message in result.failures + result.errors + unexpected:
        suite, method = name(test, prefix)
        if hasattr(test, "test_case"):
            method += report.PART + test.id()[len(test.test_case.id()) :].strip()
        failed[suite, method] = failed.get((suite, method), "") + message
    not_run = result.skipped + result.expectedFailures
    skipped = {name(test, prefix) for test, _ in not_run if not hasattr(test, "test_case")}
    # A class or a module whose set-up fails or skips runs none of its tests.
    stopped = tuple(
        suite + "." for suite, method in [*failed, *skipped] if method in ("setUpClass", "setUpModule")
    )
    for suite, method in planned:
        if "unittest.loader._FailedTest" in suite:
            report.note({"kind": "notLoaded", "suite": f"{suite}.{method}".partition("_FailedTest.")[2]})
            failed.pop((suite, method), None)
        elif (suite, method) in failed:
            report.add(suite, method, "failed", failed.pop((suite, method)))
        elif (suite, method) in skipped or (suite + ".").startswith(stopped):
            report.add(suite, method, "skipped", "")
        elif not result.shouldStop:
            report.add(suite, method, "passed", "")
    for (suite, method), message in failed.items():
        report.add(suite, method, "failed", message)
        if method.startswith("setUp"):
            report.note({"kind": "notLoaded", "suite": suite})
    if result.shouldStop:
        report.note({"kind": "cutShort", "suite": "unittest"})
