"""Runs some of pyopencl's own tests from the folder that is named, and prints each outcome."""

import contextlib
import os
import sys

import pytest

# These are about the host's calls. The other files spend their time in the compiler.
FILES = ["test_wrapper.py", "test_enqueue_copy.py"]


class Outcomes:
    """A plugin that keeps what does not vary between runs."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            self.lines.append(f"{report.nodeid.split('[')[0]} {report.outcome}")


def main() -> None:
    os.chdir(sys.argv[1])
    outcomes = Outcomes()
    with contextlib.redirect_stdout(sys.stderr):
        pytest.main(["-q", "-p", "no:cacheprovider", *FILES], plugins=[outcomes])
    print("\n".join(outcomes.lines))
    if not any(line.endswith("passed") for line in outcomes.lines):
        raise SystemExit("no test passed")


main()
