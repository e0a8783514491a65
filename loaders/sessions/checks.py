"""Classifies commands as tests, builds or lints."""

import re
from typing import Literal, NamedTuple

from dig_tag.loaders.sessions.arguments import get_operands
from dig_tag.loaders.sessions.shell import SimpleCommand

type CheckKind = Literal["test", "build", "lint"]

# A program, or a program and its subcommand.
_TOOLS_BY_KIND: dict[CheckKind, str] = {
    "test": "pytest,py.test,unittest,tox,nox,jest,vitest,mocha,ava,rspec,phpunit,pest,ctest,bats,"
    "gotestsum,go test,cargo test,cargo nextest,dotnet test,swift test,mix test,deno test,"
    "bun test,playwright test,cypress run,flutter test,dart test,zig test,bazel test,rails test,"
    "manage.py test,artisan test,hatch test,ng test,sbt test,stack test,cabal test",
    "build": "tsc,vue-tsc,tsgo,webpack,ninja,msbuild,go build,cargo build,cargo check,"
    "dotnet build,swift build,mix compile,vite build,next build,ng build,astro build,zig build,"
    "bazel build,flutter build,docker build,uv build,poetry build,mkdocs build,sbt compile",
    "lint": "mypy,pyright,basedpyright,flake8,pylint,eslint,oxlint,stylelint,rubocop,shellcheck,"
    "staticcheck,swiftlint,phpstan,hadolint,actionlint,yamllint,markdownlint,svelte-check,"
    "ruff check,ty check,go vet,golangci-lint run,cargo clippy,biome check,biome lint,biome ci,"
    "deno lint,deno check,next lint,pre-commit run,flutter analyze,dart analyze,"
    "terraform validate",
}
_KIND_BY_TOOL = {
    tuple(name.split()): kind for kind, names in _TOOLS_BY_KIND.items() for name in names.split(",")
}
_FORMATTERS = frozenset({"ruff", "black", "isort", "prettier", "cargo", "rustfmt", "dotnet"})
_PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_BUILD_TOOLS = frozenset({"gradle", "gradlew", "mvn", "mvnw", "xcodebuild"})
_TASK_RUNNERS = frozenset(
    {"make", "gmake", "just", "task", "mise", "rake", "turbo", "nx", "composer", "poe", "deno"}
)
# A check can also be a script whose name ends with `.sh`.
CHECK_PROGRAMS = {"node", "cmake", *(tool[0] for tool in _KIND_BY_TOOL)}.union(
    _FORMATTERS, _PACKAGE_MANAGERS, _BUILD_TOOLS, _TASK_RUNNERS
)
_INTERPRETERS = re.compile(r"python[\d.]*|bash|sh|zsh|php")
_NON_TASK_SUBCOMMANDS = frozenset(
    {"install", "i", "add", "remove", "rm", "uninstall", "update", "view", "info", "ls", "list"}
    | {"why", "create", "init", "use", "tasks", "require", "search", "help", "config", "link"}
)
_VALUE_OPTIONS = frozenset(
    {"-C", "-f", "-F", "-w", "-x", "-p", "-pl", "-j", "--filter", "--prefix", "--workspace"}
    | {"--cwd", "--dir", "--tests", "-scheme", "-project", "-workspace", "-destination"}
)
_NON_CHECK_OPTIONS = frozenset(
    {"--help", "-h", "--version", "-version", "-V", "--collect-only", "--co", "--list", "-list"}
    | {"--listTests", "--list-tests", "--dry-run", "--init", "--showConfig", "--print-config"}
    | {"--watch", "--watchAll", "--fixtures", "--show-settings", "-showBuildSettings"}
)
_TARGET_PATTERNS: dict[CheckKind, re.Pattern[str]] = {
    "test": re.compile(r"\b(tests?|spec|e2e|verify|pytest|vitest|jest)\b"),
    "lint": re.compile(r"\b((es|kt)?lint|type ?check|check|vet|clippy|mypy|detekt|checkstyle)\b"),
    "build": re.compile(r"\b(build|compile|assemble|package|tsc)\b"),
}
_NON_CHECK_TARGET = re.compile(
    r"\b(watch|clean|setup|install|dev|serve|seed|data|db|up|down|deploy)\b"
)


class CheckCommand(NamedTuple):
    kind: CheckKind
    program: str
    command: SimpleCommand
    is_direct: bool  # False for a script or target, which can run any tool.


def detect_check(command: SimpleCommand) -> CheckCommand | None:
    program, arguments = command.program, command.words[1:]
    if not _may_be_check(program) or _NON_CHECK_OPTIONS.intersection(arguments):
        return None
    if _INTERPRETERS.fullmatch(program) and arguments and not arguments[0].startswith("-"):
        program, arguments = arguments[0].rpartition("/")[2], arguments[1:]
    operands = [
        word
        for word in get_operands(arguments, _VALUE_OPTIONS)
        if word[:1] != "+" and "=" not in word
    ]
    if kind := _classify_tool(program, arguments, operands):
        return CheckCommand(kind, program, command, True)
    if (
        program in _PACKAGE_MANAGERS
        and operands
        and (kind := _classify_tool(operands[0], arguments, operands[1:]))
    ):
        return CheckCommand(kind, operands[0], command, True)
    kind = _classify_task(program, arguments, operands)
    return CheckCommand(kind, program, command, program in _BUILD_TOOLS) if kind else None


def _may_be_check(program: str) -> bool:
    return (
        program in CHECK_PROGRAMS
        or program.endswith(".sh")
        or bool(_INTERPRETERS.fullmatch(program))
    )


def _classify_tool(program: str, arguments: list[str], operands: list[str]) -> CheckKind | None:
    if program in _FORMATTERS and {"--check", "--verify-no-changes"}.intersection(arguments):
        return "lint"
    if program == "node" and "--test" in arguments:
        return "test"
    if (program == "cmake" and "--build" in arguments) or (
        program == "cargo" and "--no-run" in arguments
    ):
        return "build"
    return _KIND_BY_TOOL.get((program, *operands[:1])) or _KIND_BY_TOOL.get((program,))


def _classify_task(program: str, arguments: list[str], operands: list[str]) -> CheckKind | None:
    if program.endswith(".sh"):
        match = re.fullmatch(r"(?:run[-_])?(?:all[-_])?(tests?|lint|build|check)\.sh", program)
        return _classify_target_name(match[1]) if match else None
    if program in _BUILD_TOOLS:
        skips_tests = any(
            word.startswith(("-DskipTests", "-Dmaven.test.skip")) for word in arguments
        )
        kinds = {"build" if name == "install" else _classify_target_name(name) for name in operands}
        kinds = {"build" if kind == "test" and skips_tests else kind for kind in kinds}
        return next((kind for kind in _TARGET_PATTERNS if kind in kinds), None)
    if program in ("make", "gmake"):
        if "-n" in arguments:
            return None
        kinds = {
            "build" if name == "all" else _classify_target_name(name)
            for name in operands or ["all"]
        }
        return next((kind for kind in _TARGET_PATTERNS if kind in kinds), None)
    if program in _PACKAGE_MANAGERS or program in _TASK_RUNNERS:
        if operands[:1] == ["workspace"]:
            operands = operands[2:]
        operands = [name for name in operands if name not in ("run", "run-script", "task")]
        if operands and operands[0] not in _NON_TASK_SUBCOMMANDS:
            return "test" if operands[0] == "t" else _classify_target_name(operands[0])
    return None


def _classify_target_name(target: str) -> CheckKind | None:
    """Classify a name such as `test:ci` or `testDebugUnitTest` by its first matching word."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", target).lower()
    if _NON_CHECK_TARGET.search(text):
        return None
    matches = [
        (m.start(), kind)
        for kind, pattern in _TARGET_PATTERNS.items()
        if (m := pattern.search(text))
    ]
    return min(matches)[1] if matches else None
