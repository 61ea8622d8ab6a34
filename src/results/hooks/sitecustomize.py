"""Python loads this as it starts, in a check."""

import os
import sys
from importlib.machinery import PathFinder

HERE = os.path.dirname(__file__)
sys.path[:] = [folder for folder in sys.path if folder != HERE]
sys.path_importer_cache.pop(HERE, None)

if "LEGION_TESTS" in os.environ:
    # Our code runs under a name in angle brackets, which coverage.py knows not to measure.
    with open(os.path.join(HERE, "legion_watcher.py"), encoding="utf-8") as file:
        exec(  # noqa: S102
            compile(f"{file.read()}\ninstall({HERE!r})", "<legion_watcher>", "exec"),
            {"__name__": "legion_watcher"},
        )

# This file hides any other of its name.
other = PathFinder.find_spec("sitecustomize", sys.path)
if other is not None and other.loader is not None:
    from importlib.util import module_from_spec

    other.loader.exec_module(module_from_spec(other))
