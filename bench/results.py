"""What reading each test's result adds to a check."""

import json
from collections.abc import Callable, Iterator

from bench.rig import Figure, Rig

SIZES = (5_000, 50_000)


def junit(count: int) -> str:
    cases = (
        f'<testcase classname="shop.Cart{n // 50}" name="test_adds_item_{n}" time="0.001"/>'
        for n in range(count)
    )
    return f"<testsuite>{''.join(cases)}</testsuite>"


def cargo(count: int) -> str:
    lines = (f"test cart{n // 50}::adds_item_{n} ... ok\n" for n in range(count))
    return f"  Running tests/it.rs (target/debug/deps/it-0a)\nrunning {count} tests\n{''.join(lines)}test result: ok.\n"


def go(count: int) -> str:
    def events(n: int) -> Iterator[dict[str, str]]:
        test = {"Package": f"shop/cart{n // 500}", "Test": f"TestAddsItem{n}"}
        yield {"Action": "run", **test}
        yield {"Action": "output", "Output": f"=== RUN   TestAddsItem{n}\n", **test}
        yield {"Action": "output", "Output": f"--- PASS: TestAddsItem{n} (0.00s)\n", **test}
        yield {"Action": "pass", **test}

    return "".join(json.dumps(event) + "\n" for n in range(count) for event in events(n))


def unittest(count: int) -> str:
    return (
        "import unittest\n"
        f"for n in range({count // 50}):\n"
        "    tests = {f'test_adds_item_{m}': lambda self: None for m in range(50)}\n"
        "    globals()[f'Cart{n}'] = type(f'Cart{n}', (unittest.TestCase,), tests)\n"
    )


# What a suite is written as; a check that gives its results; and one that does the same work, and gives none.
SUITES: dict[str, tuple[Callable[[int], str], str, str]] = {
    "JUnit XML": (junit, "cp suite.py $LEGION_RESULTS/a.xml", "cp suite.py $LEGION_RESULTS/a.txt"),
    "`cargo test`, replayed": (cargo, "./cargo test >/dev/null", "./cargo build >/dev/null"),
    "`go test`, replayed": (go, "./go test >/dev/null", "./go build >/dev/null"),
    "unittest": (
        unittest,
        "python3 -B -m unittest -q suite",
        "LEGION_TESTS= python3 -B -m unittest -q suite",
    ),
}


def measure(rig: Rig) -> Iterator[Figure]:
    for number, (name, (write, reporting, silent)) in enumerate(SUITES.items()):
        added = []
        for size in SIZES:
            shop = rig.repository(f"results-{number}-{size}")
            (shop / "suite.py").write_text(write(size))
            for program in ("cargo", "go"):
                (shop / program).write_text("#!/bin/sh\nexec cat suite.py\n")
                (shop / program).chmod(0o755)
            rig.sh("git add -A; git commit -qm suite", shop)
            receipt = json.loads(rig.sh(f"legion verify --format json -- '{reporting}' 2>/dev/null", shop))
            assert receipt["tests"]["passed"] == size, receipt
            lines = [
                f"sh -c 'cd {shop}; legion verify -- \"$0\" 2>&1' '{check}'" for check in (reporting, silent)
            ]
            with_results, without = rig.medians(lines, runs=9)
            added.append(with_results - without)
        small, large = added
        yield Figure(
            f"What the results of 50,000 tests add to a check: {name}",
            f"{large:.0f} ms, {large / small:.1f}× what 5,000 add",
            "under 1 s, and under 12×",
            large < 1000 and large < 12 * small,
        )
