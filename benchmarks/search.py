"""Time `blame` and `search` over many sessions. An optional argument sets the session count."""

import itertools
import random
import sys

from benchmarks.measure import (
    check_at_most,
    measure_median_seconds,
    open_configured_store,
    print_metrics,
)
from benchmarks.scenario_builder import ScenarioBuilder

# Word frequencies follow Zipf's law, so a session has a few thousand distinct words.
WORDS = [random.Random(n).randbytes(2 + n % 4).hex() for n in range(50_000)]
CUMULATIVE_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
TARGET_SECONDS = 1


def generate_session(index, prompt_count=4, edit_count=5) -> ScenarioBuilder:
    """Build a run of about 70 calls and 70 kB of text. Every session writes README.md."""
    rng = random.Random(index)

    def generate_text(word_count):
        return " ".join(rng.choices(WORDS, cum_weights=CUMULATIVE_WEIGHTS, k=word_count))

    header = {"project": f"/src/project-{index % 20}", "at": 1.76e9 + 1000 * index}
    builder = ScenarioBuilder(f"session-{index}", "main", prompt=generate_text(20), **header)
    for _ in range(prompt_count):
        builder.start_activation("main")
        request = builder.open_task(generate_text(10), kind="request")
        for _ in range(edit_count):
            builder.call_model(generate_text(60))
            builder.read_file(path := f"src/module_{rng.randrange(500)}.py", generate_text(350))
            builder.write_file(path, generate_text(80))
        builder.run_tests(request, rng.choice(("pass", "fail")), generate_text(20))
        builder.inject_prompt(generate_text(20), "main")
    builder.start_activation("main")
    builder.write_file("README.md", f"ticket_{index}_end")
    builder.add_call("shell", writes=[f"commit:{index:07x}"])
    return builder


def main():
    session_count = int(sys.argv[1]) if sys.argv[1:] else 1000
    with open_configured_store() as (store, directory):
        paths = [generate_session(index).save_records(directory) for index in range(session_count)]
        store.ingest(*paths)
        operations = {
            "blame_file": lambda: store.blame_table("src/module_7.py"),
            "blame_file_of_every_session": lambda: store.blame_table("README.md"),
            "blame_commit": lambda: store.blame_table(f"{session_count // 2:07x}"),
            "search_one_session": lambda: store.search_table("ticket_7_end"),
            "search_absent": lambda: store.search_table("marmot"),
            "search_uncommon": lambda: store.search_table(WORDS[20_003]),
            "search_common": lambda: store.search_table(WORDS[3]),
            "search_two_words": lambda: store.search_table(f"{WORDS[203]} {WORDS[303]}"),
            "search_two_words_first_page": lambda: store.search_table(
                f"{WORDS[203]} {WORDS[303]}", limit=20
            ),
        }
        metrics = {
            name: check_at_most(measure_median_seconds(operation, 3), TARGET_SECONDS)
            | {"rows": len(operation().rows)}
            for name, operation in operations.items()
        }
        megabytes = round(sum(path.stat().st_size for path in paths) / 1e6)
    print_metrics({"sessions": session_count, "megabytes": megabytes} | metrics)


if __name__ == "__main__":
    main()
