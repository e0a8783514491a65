"""Tasks, and the sources that provide their tools, environment, output contract and evaluator."""

import re
import runpy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from dig_tag.errors import BadInput
from dig_tag.evolution.common.documents import read_yaml
from dig_tag.evolution.common.text import split_words
from dig_tag.evolution.common.validation import validate_input
from dig_tag.loaders import source as source_files
from dig_tag.model.values import compute_short_hash, serialize_json
lazy from dig_tag.evolution.common.mcp_toolsets import create_mcp_toolset

_KEYS_BY_FIELD = {
    "id": ("id", "task_id"),
    "question": ("question", "prompt", "task"),
    "answer": ("answer", "final answer", "final_answer", "expected"),
    "file": ("file", "file_name"),
    "data": ("data",),
}


@dataclass(frozen=True)
class Task:
    """Agents see `question` and can read `file`. `answer` and `data` are for the task's source."""

    id: str
    question: str
    answer: str | None = None
    file: Path | None = None
    data: Any = None

    @property
    def fingerprint(self) -> str:
        """A hash that ignores `id`, `answer`, and the letter case and spacing of `question`."""
        question = " ".join(self.question.casefold().split())
        return compute_short_hash([question, self.file and self.file.name, self.data], 24)


def score_exact_match(task: Task, answer: str) -> float:
    """Return 1 for the expected number, text or list, ignoring case, spacing and digit grouping."""
    return float(_normalize_answer(answer) == _normalize_answer(task.answer))


def _normalize_answer(answer: str | None) -> list[float | str]:
    ungrouped = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", answer or "")
    return [_normalize_answer_part(part) for part in re.split("[,;]", ungrouped)]


def _normalize_answer_part(text: str) -> float | str:
    number = re.sub(r"[$€£%\s]", "", text).removesuffix(".")
    if re.fullmatch(r"[-+]?(\d{1,15}(\.\d*)?|\.\d+)", number):
        return float(number)
    # Spell out significant symbols, so that C++ differs from C and 1/23 from 12/3.
    symbols = r"[+#<>=]|-(?=\d)|(?<=\d)[/:](?=\d)"
    spelled_out = re.sub(symbols, lambda match: f" sign{ord(match[0])} ", text)
    return "".join(split_words(spelled_out)) or text.strip()


@dataclass
class Source:
    """A named set of `tasks` to learn from, `holdout` tasks to score, and `validation` tasks.

    `tools` are functions or pydantic-ai MCP toolsets. `environment(task)` is a context manager
    that yields more tools for one task. `contract` tells agents the form of an answer.
    `evaluator(task, answer)` returns a score, or a score and feedback; a run that scores at least
    `pass_mark` is a success. With the default evaluator, a task with no answer raises BadInput.
    """

    name: str
    tasks: Sequence[Task] = ()
    holdout: Sequence[Task] = ()
    validation: Sequence[Task] = ()
    tools: Sequence[Any] = ()
    environment: Callable[[Task], Any] | None = None
    contract: str = "Give only the answer: a number, a few words, or a comma-separated list."
    evaluator: Callable[[Task, str], Any] | None = score_exact_match
    pass_mark: float = 0.5

    def __post_init__(self) -> None:
        for task in (*self.tasks, *self.holdout, *self.validation):
            if self.evaluator is score_exact_match and task.answer is None:
                raise BadInput(f"task {task.id} of {self.name} needs an answer, or an evaluator")


class SourceTask(NamedTuple):
    source: Source
    task: Task


def collect_tasks(sources: Iterable[Source], split: str) -> list[SourceTask]:
    """`split` is `tasks`, `holdout` or `validation`."""
    return [SourceTask(source, task) for source in sources for task in getattr(source, split)]


def read_tasks(path: str | Path) -> list[Task]:
    """Return the tasks in the file `path`, which is JSON Lines or one JSON list.

    Keys may be in any letter case. Raises BadInput if the file has no tasks or an invalid one.
    """
    file = source_files.Source.from_path(path := Path(path))
    rows = [
        (value.line, row)
        for value in file.values
        for row in (value.data if type(value.data) is list else [value.data])
    ]
    if file.warnings:
        raise BadInput(file.warnings[0].removesuffix(", so left out"))
    if not rows:
        raise BadInput(f"{path} holds no tasks")
    tasks: dict[str, Task] = {}
    for default_id, (line, row) in enumerate(rows, 1):
        try:
            task = _parse_task(row, default_id, path.parent)
            if tasks.setdefault(task.id, task) is not task:
                raise ValueError(f"the id {task.id} is used twice")
        except ValueError as error:
            raise file.error(line, error) from None
    return list(tasks.values())


def _parse_task(row: Any, default_id: int, directory: Path) -> Task:
    values = {key.strip().lower(): v for key, v in row.items()} if isinstance(row, dict) else {}
    fields = {
        field: next((values[key] for key in keys if values.get(key) not in (None, "")), None)
        for field, keys in _KEYS_BY_FIELD.items()
    }
    if not isinstance(fields["question"], str) or not fields["question"].strip():
        raise ValueError("a task is an object with a `question`")
    file = fields["file"] and (directory / str(fields["file"])).resolve()
    if file and not (file.is_relative_to(directory.resolve()) and file.is_file()):
        raise ValueError(f"the attachment {fields['file']} is not in the task file's directory")
    answer = fields["answer"]
    if isinstance(answer, list):
        answer = ", ".join(map(str, answer))
    answer = answer if isinstance(answer, str | None) else serialize_json(answer)
    task_id = default_id if fields["id"] is None else fields["id"]
    return Task(str(task_id), fields["question"], answer, file, fields["data"])


class _SourceConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")
    tasks: str | None = None
    holdout: str | None = None
    validation: str | None = None
    tools: list[str] = []
    mcp: dict[str, dict[str, Any]] = {}
    environment: str | None = None
    evaluator: str | None = None
    contract: str = Source.contract
    pass_mark: float = Source.pass_mark


class _SuiteConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")
    sources: dict[str, _SourceConfig]


def read_sources(paths: Iterable[str | Path], split: str = "tasks") -> list[Source]:
    """Return the sources in `paths`, and run the Python files that a suite names.

    A YAML file is a suite. Any other file is one source, named after the file, whose `split`
    (`tasks`, `holdout` or `validation`) it holds. Raises BadInput if a file is invalid or two
    sources have the same name.
    """
    sources = []
    for path in map(Path, paths):
        if path.suffix.lower() in (".yaml", ".yml"):
            suite = validate_input(_SuiteConfig, read_yaml(path), str(path))
            loader = FunctionLoader(path.parent)
            sources += [_build_source(name, entry, loader) for name, entry in suite.sources.items()]
        else:
            splits: Mapping[str, Any] = {split: read_tasks(path)}
            sources.append(Source(path.stem, **splits))
    if len({source.name for source in sources}) < len(sources):
        raise BadInput("two sources have the same name; rename a file, or name them in a suite")
    return sources


class FunctionLoader:
    """Loads functions named `FILE.py:NAME`, relative to `directory`. Each file is run once."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._globals_by_file: dict[str, dict[str, Any]] = {}

    def load_function(self, reference: str) -> Any:
        file, _, name = reference.rpartition(":")
        try:
            if file and file not in self._globals_by_file:
                self._globals_by_file[file] = runpy.run_path(str(self.directory / file))
        except Exception as error:
            raise BadInput(f"cannot load {self.directory / file}: {error!r}") from None
        if not callable(function := self._globals_by_file.get(file, {}).get(name)):
            raise BadInput(f"{reference} names no function; write FILE.py:FUNCTION")
        return function


def _build_source(name: str, config: _SourceConfig, loader: FunctionLoader) -> Source:
    tasks, holdout, validation = (
        read_tasks(loader.directory / path) if path else []
        for path in (config.tasks, config.holdout, config.validation)
    )
    toolsets = [
        create_mcp_toolset(server, settings, loader.directory)
        for server, settings in config.mcp.items()
    ]
    return Source(
        name,
        tasks,
        holdout,
        validation,
        [*map(loader.load_function, config.tools), *toolsets],
        loader.load_function(config.environment) if config.environment else None,
        config.contract,
        loader.load_function(config.evaluator) if config.evaluator else score_exact_match,
        config.pass_mark,
    )
