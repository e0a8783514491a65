"""Reads the result of a check from the summary line that its tool prints."""

import re
from typing import NamedTuple

from dig_tag.loaders.sessions.checks import CheckCommand
from dig_tag.model.records import Verdict


class _SummaryFormat(NamedTuple):
    programs: list[str]
    kinds: list[str]
    failure_pattern: str
    success_pattern: str
    is_per_package: bool  # A success line covers one package, not the whole run.


def _define_format(
    programs: str, kinds: str, failure: str, success: str = "(?!)", is_per_package: bool = False
) -> _SummaryFormat:
    return _SummaryFormat(programs.split(), kinds.split(), failure, success, is_per_package)


_NONZERO = r"[1-9]\d*"
_SUMMARY_FORMATS = (
    _define_format(
        "pytest py.test tox nox",
        "test",
        rf"(?:=+ )?(?:\d+ \w+, )*{_NONZERO} (?:failed|errors?)\b.* in \d"
        r"|(?:FAILED|ERROR) \S+\.py\b",
        rf"(?:=+ )?{_NONZERO} passed\b.* in \d",
    ),
    _define_format(
        "unittest manage.py", "test", r"FAILED \((?:failures|errors)=", r"OK(?: \(.*\))?$"
    ),
    _define_format(
        "go gotestsum",
        "test",
        r"--- FAIL: |FAIL(?:\t|$| +\S+ +[\d\[])",
        r"ok\s+\S+\s+[\d(]",
        is_per_package=True,
    ),
    _define_format("go staticcheck golangci-lint", "build lint", r"(?:vet: )?\S+\.go:\d+:\d+: "),
    _define_format("golangci-lint", "lint", rf"{_NONZERO} issues?[.:]", r"0 issues\."),
    _define_format(
        "cargo",
        "test",
        r"test result: FAILED|error: (?:test failed|test run failed|could not compile)",
        rf"test result: ok\. {_NONZERO} passed|Summary \[.*tests? run: \d+ passed(?!.*failed)",
        is_per_package=True,
    ),
    _define_format(
        "cargo", "build lint", r"error(?:\[E\d+\]|: could not compile)", r"Finished .*target"
    ),
    _define_format(
        "jest vitest",
        "test",
        rf"(?:Tests|Test Suites|Test Files):? +{_NONZERO} failed|Errors +{_NONZERO} error"
        r"|FAIL +\S+\.[jt]sx?\b",
        rf"Tests:? +(?:\d+ \w+, )*{_NONZERO} passed",
    ),
    _define_format(
        "mocha playwright bun node ava",
        "test",
        rf"{_NONZERO} (?:failing|failed|fail)$|\S fail {_NONZERO}$",
        rf"{_NONZERO} (?:passing|passed) \(\d|0 fail$|\S fail 0$",
        is_per_package=True,
    ),
    _define_format("tsc vue-tsc tsgo", "build lint", r"(?:\S.*?[: ])?error TS\d+:"),
    _define_format(
        "ruff black",
        "lint",
        rf"Found {_NONZERO} errors?(?:\.$| \(\d+ fixed, {_NONZERO} remaining)|[Ww]ould reformat",
        r"All checks passed!|Found \d+ errors? \(\d+ fixed, 0 rem|\d+ files? already formatted",
    ),
    _define_format(
        "mypy",
        "lint",
        rf"Found {_NONZERO} errors? in \d+ files? \(|\S+\.pyi?:\d+(?::\d+)?: error: ",
        r"Success: no issues found",
    ),
    _define_format(
        "pyright basedpyright", "lint", rf"{_NONZERO} errors?, \d+ warn", r"0 errors, \d+ warn"
    ),
    _define_format(
        "eslint next",
        "lint",
        rf"\S \d+ problems? \({_NONZERO} error|ESLint found too many warnings",
        r"\S \d+ problems? \(0 errors|\S No ESLint warnings",
    ),
    _define_format(
        "vite next webpack",
        "build",
        r"error during build|Failed to compile|webpack .*compiled with \d+ error",
        r"\S built in \d|webpack .*compiled successfully",
    ),
    _define_format(
        "gradle gradlew mvn mvnw xcodebuild",
        "test build lint",
        r"(?:\[\w+\] |\*\* )?(?:BUILD|TEST) FAIL(?:ED|URE)",
        r"(?:\[\w+\] |\*\* )?(?:BUILD|TEST) SUCC(?:ESS|EEDED)",
    ),
    _define_format(
        "dotnet",
        "test",
        r"Failed! +-|Test Run Failed|Build FAILED",
        r"Passed! +-",
        is_per_package=True,
    ),
    _define_format("dotnet msbuild", "build", r"Build (?:FAILED|failed)", r"Build succeeded"),
    _define_format(
        "rspec rails mix",
        "test",
        rf"\d+ (?:examples?|tests?|runs), (?:\d+ \w+, )*{_NONZERO} (?:failure|error)",
        rf"{_NONZERO} (?:examples?|tests?|runs), (?:\d+ \w+, )?0 failures",
    ),
    _define_format("phpunit", "test", r"FAILURES!|ERRORS!", r"OK \(\d+ test"),
    _define_format(
        "ctest", "test", rf"\d+% tests passed, {_NONZERO} tests? failed", r"100% tests passed"
    ),
    _define_format(
        "swift",
        "test build",
        rf"Executed \d+ tests?, with {_NONZERO} failure|\S+\.swift:\d+:\d+: error: ",
        r"Test Suite 'All tests' passed",
    ),
)
_SCRIPT_FAILED = re.compile(
    r"^(?:g?make(?:\[\d+\])?: \*\*\* .*Error \d|npm (?:ERR!|error) (?:Lifecycle|code ELIFE|Test)"
    r"|[^\w\n]*ELIFECYCLE|error Command failed with exit code|error: [Rr]ecipe .* failed).*",
    re.MULTILINE,
)
_NOT_STARTED = re.compile(
    r"command not found|: not found$|No module named '?(?:pytest|mypy|ruff)\b|[Mm]issing script"
    r"|No rule to make target|Failed to spawn",
    re.MULTILINE,
)
_NO_TESTS = re.compile(r"no tests ran|No tests? (?:files )?found|^Ran 0 tests", re.MULTILINE)
_GO_NO_TESTS = re.compile(r"^(?:ok|\?)\s.*\[no (?:tests to run|test files)\]$", re.MULTILINE)


def find_summary(
    check: CheckCommand, output: str, is_complete: bool, same_tool_count: int, is_only_check: bool
) -> tuple[Verdict, str] | None:
    """Return the verdict that `output` gives `check`, and the line that states it.

    `is_complete` is whether the end of the check's output is visible. `same_tool_count` is the
    number of checks in the command line with the same kind and program, including `check`.
    """
    formats = [
        summary_format
        for summary_format in _SUMMARY_FORMATS
        if check.kind in summary_format.kinds
        and (check.program in summary_format.programs or not check.is_direct)
    ]
    failures = (_find_lines(summary_format.failure_pattern, output) for summary_format in formats)
    failure_lines = next(filter(None, failures), [])
    if not failure_lines and not check.is_direct and is_only_check:
        failure_lines = _SCRIPT_FAILED.findall(output)
    failure = failure_lines[-1] if failure_lines else None
    success = None
    if "[no test" in output:
        output = _GO_NO_TESTS.sub("", output)
    for summary_format in formats:
        if lines := _find_lines(summary_format.success_pattern, output):
            if failure and same_tool_count > 1:
                return None  # The lines cannot be assigned to the individual checks.
            # A script can run several tools, so its success also requires the end of the output.
            covers_run = is_complete or (check.is_direct and not summary_format.is_per_package)
            if covers_run and len(lines) >= same_tool_count:
                success = lines[-1]
    line = failure or success
    return ("fail" if failure else "pass", " ".join(line.strip("= \t").split())) if line else None


def _find_lines(pattern: str, output: str) -> list[str]:
    """Return the lines that start with `pattern` after any indentation."""
    # `re` scans for a literal line break much faster than for `^`.
    return re.findall(rf"\n[ \t]*((?:{pattern}).*)", f"\n{output}", re.MULTILINE)


def find_not_run_message(output: str, is_test: bool, succeeded: bool) -> str | None:
    """Return the line of `output` that reports a missing tool or an empty test selection."""
    match = None if succeeded else _NOT_STARTED.search(output)
    if is_test:
        match = match or _NO_TESTS.search(output) or _GO_NO_TESTS.search(output)
    if match is None:
        return None
    return output[output.rfind("\n", 0, match.start()) + 1 :].partition("\n")[0].strip()
