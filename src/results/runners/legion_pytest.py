"""A pytest plugin that reports each test's result."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from legion_watcher import Report

TESTS_FAILED = 1
NO_TESTS = 5


def install(module: Any, new_report: type[Report]) -> None:
    """Has `_pytest.config` load the plugin. A variable or an option would reach the tests' own processes."""
    get_config = module.get_config

    def with_plugin(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        if new_report.is_wanted():
            config.pluginmanager.register(Plugin(new_report()), "legion")
        return config

    module.get_config = with_plugin


class Plugin:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.results: dict[str, tuple[str, str]] = {}
        self.failures = 0
        self.prefix = ""

    def name(self, node: str) -> tuple[str, str]:
        file, _, name = node.partition("::")
        return (self.prefix + file, name or file)

    def pytest_cmdline_main(self, config: Any) -> None:
        if self.report.keep_going:
            config.option.maxfail = 0

    def pytest_sessionstart(self, session: Any) -> None:
        config = session.config
        self.prefix = self.report.prefix(str(getattr(config, "rootpath", None) or config.rootdir))
        # A worker of pytest-xdist passes its results to the process that started it.
        if not hasattr(config, "workerinput"):
            self.report.begin()

    def pytest_collection(self) -> None:
        self.report.claim()

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self.report.only:
            items[:] = [item for item in items if self.name(item.nodeid) in self.report.only]

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.report.note({"kind": "notLoaded", "suite": self.prefix + report.nodeid})

    def pytest_runtest_logreport(self, report: Any) -> None:
        status, message = self.results.get(report.nodeid, ("", ""))
        self.failures += report.failed
        # A subtest, and a fixture's teardown, may fail for reasons of their own.
        is_subtest = hasattr(report, "context")
        if is_subtest or report.when == "teardown":
            part = report.head_line.partition(" ")[2] if is_subtest else "teardown"
            if report.failed:
                self.results[report.nodeid + self.report.PART + part] = ("failed", report.longreprtext)
        elif report.failed:
            self.results[report.nodeid] = ("failed", message + report.longreprtext + "\n")
        elif status != "failed" and report.skipped:
            self.results[report.nodeid] = ("skipped", "")
        elif status != "failed" and report.passed and report.when == "call":
            self.results[report.nodeid] = ("passed", "")

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if hasattr(session.config, "workerinput"):
            return
        for node, (status, message) in self.results.items():
            self.report.add(*self.name(node), status, message)
        if exitstatus == TESTS_FAILED and (session.testsfailed > self.failures or not self.failures):
            self.report.note({"kind": "otherFailure"})
        elif exitstatus not in (os.EX_OK, NO_TESTS) and len(self.results) < session.testscollected:
            self.report.note({"kind": "cutShort", "suite": "pytest"})
        may_pass = self.report.end()
        if may_pass and (exitstatus == TESTS_FAILED or (exitstatus == NO_TESTS and self.report.only)):
            session.exitstatus = os.EX_OK

    # What a later hook makes of the exit status then stands.
    vars(pytest_sessionfinish)["pytest_impl"] = {"tryfirst": True}  # noqa: RUF012
