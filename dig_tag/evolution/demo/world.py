"""Three families of simulated tasks, which need different teams and different handoffs."""

from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from dig_tag.evolution.tasks import Source, Task, score_exact_match

MILLIBARS_BY_UNIT = {"mbar": 1, "kPa": 10, "bar": 1000}
_SYLLABLES = [start + end for start in ("b", "d", "l", "m", "r") for end in ("a", "el", "o", "un")]


class _TaskFamily(NamedTuple):
    question_templates: list[str]
    compute_answer: Callable[[str], int]
    tool: Callable[..., Any]
    failure_feedback: str


def _generate_prices(topic: str) -> list[int]:
    """The announced price is first. Later records may repeat it, and then revise it."""
    rng = Random(f"prices {topic}")
    announced, *revised = rng.sample(range(1000, 10_000), 3)
    return [announced] * rng.choice((1, 2, 2)) + revised


def _generate_deliveries(topic: str) -> list[int]:
    rng = Random(f"deliveries {topic}")
    return rng.sample(range(1000, 10_000), rng.choice((2, 2, 2, 3, 4)))


def _generate_reading(name: str) -> tuple[int, str]:
    rng = Random(f"gauge {name}")
    return rng.randrange(1000, 10_000), rng.choice(list(MILLIBARS_BY_UNIT))


def _compute_millibars(name: str) -> int:
    figure, unit = _generate_reading(name)
    return figure * MILLIBARS_BY_UNIT[unit]


def _create_search_tool(generate_records: Callable[[str], list[int]]) -> Callable[..., Any]:
    # The model is sent this function's name and docstring.
    async def search(topic: str, page: int) -> dict[str, Any]:
        """Read one page of the archive's records on a topic. The first page is 1."""
        if not topic.islower() and Random(f"case {topic}").random() < 0.3:
            raise LookupError("no such topic; this part of the index is in lower case")
        pages = generate_records(topic.lower())
        return {"figure": pages[page - 1], "more": page < len(pages)}

    return search


async def read_gauge(name: str) -> dict[str, Any]:
    """Take a reading."""
    figure, unit = _generate_reading(name.lower())
    return {"figure": figure, "unit": unit}


def _create_evaluator(failure_feedback: str) -> Callable[[Task, str], tuple[float, str]]:
    def evaluate_answer(task: Task, answer: str) -> tuple[float, str]:
        if score_exact_match(task, answer):
            return 1, "Right."
        return 0, failure_feedback if answer.isdecimal() else "No figure was given."

    return evaluate_answer


_FAMILIES = {
    "prices": _TaskFamily(
        ['Which price was first announced for the "{}" lamp?'],
        lambda topic: _generate_prices(topic)[0],
        _create_search_tool(_generate_prices),
        "A later figure took the place of the original.",
    ),
    "totals": _TaskFamily(
        ['Add up the deliveries to the "{}" depot.', 'How many crates in all reached "{}"?'],
        lambda topic: sum(_generate_deliveries(topic)),
        _create_search_tool(_generate_deliveries),
        "Some records were left out.",
    ),
    "gauges": _TaskFamily(
        ['Read gauge "{}" and check it in millibars.', 'How many millibars does gauge "{}" show?'],
        _compute_millibars,
        read_gauge,
        "The unit was mistaken.",
    ),
}


def sources(tasks: int, holdout: int, seed: int = 0) -> list[Source]:
    """Return one source for each family, with subjects shuffled by `seed`.

    The sources have `tasks` learning tasks in total, and `holdout` holdout tasks each.
    """
    subjects = [(a + b + c).title() for a in _SYLLABLES for b in _SYLLABLES for c in _SYLLABLES]
    Random(seed).shuffle(subjects)
    result = []
    for index, (name, family) in enumerate(_FAMILIES.items()):
        task_count = holdout + len(range(index, tasks, len(_FAMILIES)))
        templates = family.question_templates
        family_tasks = [
            Task(
                str(number),
                templates[number % len(templates)].format(subject),
                str(family.compute_answer(subject.lower())),
            )
            for number, subject in enumerate(subjects[index :: len(_FAMILIES)][:task_count], 1)
        ]
        source = Source(
            name,
            family_tasks[holdout:],
            family_tasks[:holdout],
            tools=[family.tool],
            evaluator=_create_evaluator(family.failure_feedback),
        )
        result.append(source)
    return result
