"""The effects of shell commands: checks and their verdicts, commits, and files."""

import pytest

from dig_tag.loaders.sessions.checks import detect_check
from dig_tag.loaders.sessions.paths import ProjectPaths
from dig_tag.loaders.sessions.shell import parse_command_line
from dig_tag.loaders.sessions.steps import ShellExecution
from dig_tag.loaders.sessions.verdicts import evaluate_checks
from tests.loaders.sessions.loaded_session import load_session
from tests.loaders.sessions.transcript_builders import ClaudeTranscript

CHECKS = {
    "test": [
        "cd api && CI=1 .venv/bin/python -m pytest -x tests/ 2>&1 | tail -5",
        "uv run --with pytest-cov --frozen pytest",
        "timeout 60 cargo +nightly test --all",
        "pnpm --filter web run test:unit",
        "yarn jest src",
        "npx -y vitest run",
        "make -C core -j 4 test",
        "./gradlew :app:testDebugUnitTest",
        "mvn -q clean verify",
        "bash -lc 'go test ./...'",
        "bash scripts/run_tests.sh",
        "python manage.py test shop",
        "bundle exec rspec",
        "for i in 1 2; do dotnet test; done",
        "cat > t.py <<'EOF'\nit's make\nEOF\npytest t.py",
        "docker compose exec -T web pytest",
    ],
    "build": ["npx tsc --noEmit", "make", "mvn install -DskipTests", "gradle build -x test"],
    "lint": ["ruff check .", "ruff format --check", "npm run type-check", "cargo clippy", "mypy ."],
}
NON_CHECKS = [
    "grep -rn pytest .",
    'echo "run pytest && make test"',
    "cat pytest.ini Makefile",
    'git commit -m "Fix; go test passes"',
    'git commit -m "$(cat <<\'EOF\'\nSay "it\'s fixed"\n\npytest passes\nEOF\n)"',
    "cat > run.sh <<EOF\nnpm test\nEOF",
    "ls # then; pytest",
    "pip install pytest",
    "npm install --save-dev jest",
    "npm view eslint",
    "yarn add vitest",
    "which pytest mypy",
    "command -v tsc",
    "pytest --version",
    "pytest --collect-only",
    "ruff format .",
    "make clean",
    "make -n test",
    "npm run test:watch",
    "test -f x",
    "python -c 'import pytest; pytest.main()'",
    "go run ./cmd/test",
]


def get_check_kinds(line):
    return [check.kind for command in parse_command_line(line) if (check := detect_check(command))]


@pytest.mark.parametrize(("kind", "line"), [(k, x) for k, lines in CHECKS.items() for x in lines])
def test_checks_are_recognised(kind, line):
    assert get_check_kinds(line) == [kind]


@pytest.mark.parametrize("line", NON_CHECKS)
def test_mentioning_a_tool_is_not_a_check(line):
    assert get_check_kinds(line) == []


GO_OK, GO_FAIL = "ok  \tshop/cart\t0.2s", "--- FAIL: TestSum (0.00s)\nFAIL\nFAIL\tshop/tax\t0.1s"
TOOL_SUMMARIES = [  # (command, success output, failure output)
    ("pytest", "==== 3 passed, 1 xfailed in 0.1s ====", "== 1 failed, 2 passed in 0.1s =="),
    ("pytest -q", "\x1b[32m3 passed\x1b[0m in 0.1s", "2 passed, 1 error in 0.1s"),
    ("python -m unittest", "Ran 2 tests in 0.1s\n\nOK", "FAILED (errors=1)"),
    ("go test ./...", GO_OK, f"{GO_OK}\n{GO_FAIL}"),
    ("cargo test", "test result: ok. 4 passed; 0 failed", "test result: FAILED. 3 passed; 1 fai"),
    ("cargo build", "    Finished `dev` profile target(s) in 1s", "error[E0308]: mismatched"),
    ("npm test", "Tests:       5 passed, 5 total", "Tests:       1 failed, 4 passed, 5 total"),
    ("npx jest", "Tests: 1 skipped, 5 passed", "Test Suites: 1 failed\nTests: 5 passed"),
    ("npx vitest run", "      Tests  5 passed (5)", "      Tests  1 failed | 4 passed (5)"),
    ("npx mocha", "  5 passing (9ms)", "  4 passing (9ms)\n  1 failing"),
    ("node --test", "# pass 3\n# fail 0", "# pass 2\n# fail 1"),
    ("npx tsc --noEmit", "", "src/a.ts(3,7): error TS2322: Type 'x'"),
    ("ruff check --fix", "Found 2 errors (2 fixed, 0 remaining).", "Found 1 error."),
    ("mypy", "Success: no issues found in 3 files", "Found 2 errors in 1 file (checked 3)"),
    ("npx eslint .", "✖ 2 problems (0 errors, 2 warnings)", "✖ 2 problems (1 error, 1 warning)"),
    ("make test", "3 passed in 1s", "3 passed in 1s\nmake: *** [Makefile:4: test] Error 1"),
    ("./gradlew test", "BUILD SUCCESSFUL in 3s", "BUILD FAILED in 3s"),
    ("mvn test", "[INFO] BUILD SUCCESS", "[INFO] BUILD FAILURE"),
    ("dotnet test", "Passed!  - Failed: 0, Passed: 9", "Failed!  - Failed: 1, Passed: 8"),
    ("dotnet build", "Build succeeded.", "Build FAILED."),
    ("rspec", "5 examples, 0 failures", "5 examples, 1 failure"),
]


def get_verdicts(line, output, status):
    return [
        outcome.verdict
        for outcome in evaluate_checks(
            ShellExecution(line, output, status), parse_command_line(line)
        )
    ]


@pytest.mark.parametrize(("program", "passed", "failed"), TOOL_SUMMARIES)
def test_summary_decides_when_a_pipe_hides_the_status(program, passed, failed):
    line = f"{program} 2>&1 | tail -20"
    assert [get_verdicts(line, output, 0) for output in (passed, failed, "...")] == [
        ["pass"],
        ["fail"],
        ["unknown"],
    ]


@pytest.mark.parametrize(
    ("line", "output", "status", "expected"),
    [
        ("make test", "", 0, "pass"),
        ("cd api && make test", "boom", 2, "fail"),
        ("cd api && make test", "cd: no such file or directory: api", 1, "unknown"),
        ("make test; echo done", "", 0, "unknown"),
        ("make test || true", "", 0, "unknown"),
        ("make test &", "", 0, "unknown"),
        ("true || make test", "", 0, "unknown"),
        ("(make test && echo ok) | tail", "", 0, "unknown"),
        ("(cd api && make test)", "", 0, "pass"),
        ("if make test; then echo y; fi", "", 0, "unknown"),
        ("set -o pipefail; make test | tail", "", 0, "pass"),
        ("make test && git push", "rejected", 1, "unknown"),
        ("pip install . && make test", "boom", 1, "unknown"),
        ("pytest && git push", "3 passed in 1s\nrejected", 1, "pass"),
        ("pytest --cov", "Required coverage not reached\n3 passed in 1s", 1, "fail"),
        ("pytest", "zsh: command not found: pytest", 127, "unknown"),
        ("pytest", "no tests ran in 0.01s", 5, "unknown"),
        ("pytest", "", 143, "unknown"),
        ("go test -run X", "ok  \tshop\t0.1s [no tests to run]", 0, "unknown"),
        ("go test ./... | grep ok", GO_OK, 0, "unknown"),
        ("go test ./... | head -1", GO_OK, 0, "unknown"),
        ("go test ./... | head -9", GO_OK, 0, "pass"),
        ("go test ./... | tail", "?   \tshop/cmd\t[no test files]", 0, "unknown"),
        ("go build ./... | tail", "", 0, "unknown"),
        ("tsc 2>&1 | grep cart", "", 0, "unknown"),
        ("npm run build", "warning: foo: not found\ndone", 0, "pass"),
        ("ruff check && pytest", "Found 1 error.", 1, "fail"),
        ("tsc && pytest", "1 failed in 1s", 1, "pass fail"),
        ("ruff check; mypy", "Found 1 error.\nSuccess: no issues found", 0, "fail pass"),
        (
            "pytest a | tail; pytest b | tail",
            "1 failed in 1s\n2 passed in 1s",
            0,
            "unknown unknown",
        ),
        ("pytest a | tail; pytest b | tail", "2 passed in 1s\nSegfault", 0, "unknown unknown"),
        ("make lint && make test", "boom", 2, "unknown unknown"),
        # A pipe after a loop filters the loop's output, so these `ok` lines prove nothing.
        ("for p in a b; do go test $p; done | grep ok", GO_OK, 0, "unknown"),
        ("for p in a b; do go test $p; done | tail", GO_OK, 0, "pass"),
        ("bash -c 'go test ./...' | grep ok", GO_OK, 0, "unknown"),
        # Substitutions run, but the enclosing command consumes their output and status.
        ('gh pr create --body "Ran `go test ./...`"', "", 0, "unknown"),
        ("gh pr create --body 'Ran `go test ./...`'", "", 0, ""),
        ('out=$(pytest); echo "$out"', "1 failed in 1s", 0, "fail"),
        ("out=$(go vet 2>&1)", "", 0, "unknown"),
        ("cd $(git rev-parse --show-toplevel) && make test", "boom", 2, "fail"),
        ("make test; status=$?", "", 0, "unknown"),
        ("! make test", "", 0, "unknown"),
        ("if ! pytest; then echo no; fi", "1 failed in 1s", 0, "fail"),
        ("verify() { make test; }", "", 0, "unknown"),
        ("(make test) > log", "", 2, "fail"),
        ("(go vet 2>&1) > log; true", "", 0, "unknown"),
        ("(make test &)", "", 0, "unknown"),
        ("lint || { echo no; exit 1; }\nmake test", "", 0, "pass"),
    ],
)
def test_exit_status_applies_only_to_the_command_that_set_it(line, output, status, expected):
    assert get_verdicts(line, output, status) == expected.split()


def load_commands(tmp_path, *commands):
    main = ClaudeTranscript()
    main.add_user_message("Go")
    for command, output in commands:
        main.add_tool_call("Bash", output, output.startswith("Exit code"), command=command)
    return load_session(main.write_files(tmp_path))


@pytest.mark.parametrize(
    ("commands", "expected_hashes"),
    [
        ([("git commit -m A", "[main (root-commit) 1a2b3c4] A")], "1a2b3c4"),
        ([("git -C x commit -m A && git push", "Exit code 1\n[dev 1a2b3c4] A\nno")], "1a2b3c4"),
        ([("git commit --amend -q --no-edit && git log --oneline -1", "1a2b3c4 A")], "1a2b3c4"),
        ([("git merge x -m M", "Merge made"), ("git log", "* 1a2b3c4 (HEAD) M")], "1a2b3c4"),
        ([("git merge x -m M", "Already up to date."), ("git log", "1a2b3c4 M")], ""),
        (
            [("git commit -qm A; git log --oneline", "nothing to commit, working tree\n1a2b3c4 A")],
            "",
        ),
        ([("git commit -qm A && git log --oneline", "Exit code 1\nhook failed")], ""),
        ([("cat notes", "[main 1a2b3c4] A")], ""),
    ],
)
def test_commit_hashes_are_recorded(tmp_path, commands, expected_hashes):
    assert load_commands(tmp_path, *commands).get_resources("WROTE") == [
        f"commit:{s}" for s in expected_hashes.split()
    ]


@pytest.mark.parametrize(
    ("line", "reads", "writes"),
    [
        ("sed -n '1,9p' a.py | head -n 3; tail -n +2 'b c.py'", ["a.py", "b c.py"], []),
        ("cd src && cat > a.py <<EOF\nx > y\nEOF", [], ["src/a.py"]),
        ("sed -i '' 's/a/b/' a.py && echo x | tee -a b.txt", [], ["a.py", "b.txt"]),
        ("ls 2>/dev/null >/tmp/out; echo '>' x; cat $F *.py", [], []),
        ("cd $DIR && echo x > a.py", [], []),
        ("[[ a > b ]] && (( 2 > 1 ))", [], []),
        ("(cd src && cat a.py); cat b.py", ["b.py", "src/a.py"], []),
        ("{ cd src; }; cat a.py", ["src/a.py"], []),
        ("(cd $DIR; cat a.py); cat b.py", ["b.py"], []),
        ("bash -c 'cd src && make' > log", [], ["log"]),
        ("cd src; echo $(cd ..; cat VERSION) > a.py", ["VERSION"], ["src/a.py"]),
        ("cat <(git show HEAD:a.py) b.py | tee >(wc -l)", ["b.py"], []),
        ("make >& log; ls >&2 2>&-", [], ["log"]),
        ("echo 'a << b'\ncat a.py", ["a.py"], []),
        ("ls 2>&1 | head -5 a.py", ["a.py"], []),
        ("ls | head -5 > a.py", [], ["a.py"]),
        ("cat.exe é.py", ["é.py"], []),
    ],
)
def test_files_named_in_commands(tmp_path, line, reads, writes):
    run = load_commands(tmp_path, (line, ""))
    assert (run.get_resources("READ"), run.get_resources("WROTE")) == (reads, writes)


@pytest.mark.parametrize(
    ("root", "path", "resource"),
    [
        ("/w/shop", "/w/shop/src/../a.py", "a.py"),
        ("/w/shop", "/w/shop/.claude/worktrees/x/a.py", "a.py"),
        ("/w/shop/.worktrees/3", "/w/shop/.worktrees/3/a.py", "a.py"),
        ("/w/shop", "/w/shopping/a.py", "/w/shopping/a.py"),
        ("C:\\w\\shop", "c:\\w\\shop\\src\\a.py", "src/a.py"),
        ("/w/shop", "https://example.com/a", "https://example.com/a"),
    ],
)
def test_paths_are_relative_to_the_project(root, path, resource):
    assert ProjectPaths(root).get_resource_id(path, root) == resource
