"""Has pytest and unittest report, if they are ever imported."""

from __future__ import annotations

import os
import sys

VARIABLE = "LEGION_TESTS"
ADAPTERS = {"_pytest.config": "legion_pytest", "unittest.runner": "legion_unittest"}

# Importing `typing` would slow every start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Report:
    """One run of a runner: what is asked of it, and its results in the form that `results::Report` reads."""

    # What comes between a test's name and that of a part of it. Only a part that fails is reported.
    PART = " ##:"

    def __init__(self) -> None:
        import json
        import time

        self.folder = os.environ[VARIABLE]
        with open(os.path.join(self.folder, "request.json"), encoding="utf-8") as file:
            request = json.load(file)
        self.root: str = request["root"]
        self.keep_going: bool = request["keepGoing"]
        self.only = {(test["suite"], test["name"]) for test in request["only"]}
        self.file = os.path.join(self.folder, "reports", f"{int(time.time() * 1e6)}-{os.getpid()}.json")
        self.cases: list[dict[str, str]] = []
        self.gap: dict[str, str] | None = None
        # Tests may replace any of these, and leave them so.
        self.open, self.dumps = open, json.dumps

    @staticmethod
    def is_wanted() -> bool:
        return os.access(os.path.join(os.environ.get(VARIABLE, os.devnull), "reports"), os.W_OK)

    def prefix(self, folder: str) -> str:
        """What goes before a name that is given from `folder`, so that two packages' tests differ."""
        inside = os.path.relpath(folder, self.root)
        return "" if inside.split(os.sep)[0] in (os.curdir, os.pardir) else inside + "/"

    def begin(self) -> None:
        self.open(self.file, "wb").close()

    def claim(self) -> None:
        """Keeps whatever the tests run from reporting too."""
        os.environ.pop(VARIABLE, None)

    def release(self) -> None:
        os.environ[VARIABLE] = self.folder

    def add(self, suite: str, name: str, status: str, message: str) -> None:
        self.cases.append({"suite": suite, "name": name, "status": status, "message": message})

    def note(self, gap: dict[str, str]) -> None:
        self.gap = self.gap or gap

    def end(self) -> bool:
        """Writes the report. Returns whether the runner is to exit 0 though tests have failed."""
        text = self.dumps({"cases": self.cases, "gap": self.gap}, ensure_ascii=False)
        with self.open(self.file, "wb") as file:
            file.write(text.encode("utf-8", "replace"))
        return self.keep_going and self.gap is None


class Watcher:
    """Finds no module itself, but installs a runner's adapter once the runner has been imported."""

    def __init__(self, load: Any) -> None:
        self.load = load

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        adapter = ADAPTERS.pop(name, None)
        if adapter is None:
            return None
        import contextlib
        import importlib.util

        spec: Any = importlib.util.find_spec(name)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_install(module: Any) -> None:
                execute(module)
                # A version of the runner that we do not know gives no results, and runs all the same.
                with contextlib.suppress(AttributeError):
                    if module.__name__ == name:
                        self.load(adapter)["install"](module, Report)

            spec.loader.exec_module = execute_and_install
        return spec


def install(here: str) -> None:
    def load(name: str) -> dict[str, Any]:
        names: dict[str, Any] = {"__name__": name}
        with open(os.path.join(here, f"{name}.py"), encoding="utf-8") as file:
            exec(compile(file.read(), f"<{name}>", "exec"), names)  # noqa: S102
        return names

    sys.meta_path.insert(0, Watcher(load))
