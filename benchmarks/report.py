"""Time writing and using a large run's report. An optional argument sets the call count."""

import sys

from benchmarks import workloads
from benchmarks.measure import (
    check_at_most,
    measure_median_seconds,
    measure_seconds,
    open_temporary_store,
    print_metrics,
)
from dig_tag import demo
from tests import chromium


def time_page_actions(browser, path, last_version):
    page = browser.new_page(viewport={"width": 1440, "height": 900})

    def time_until_painted(action):
        return measure_median_seconds(
            lambda: (action(), page.evaluate(chromium.WAIT_FOR_PAINT_SCRIPT)), repeats=3
        )

    select_script = f"selectItem(ITEMS.findIndex((item) => item.id === '{last_version}'))"
    return {
        "open_s": time_until_painted(lambda: page.goto(path.as_uri())),
        "select_s": time_until_painted(lambda: page.evaluate(select_script)),
        "search_s": time_until_painted(lambda: page.locator("#search").fill("revenue citation")),
    }


def measure_report(store, home, browser, call_count):
    """The targets are for 10,000 calls, and scale linearly."""
    workload = workloads.generate_team_run(run := f"calls-{call_count}", call_count, workers=50)
    store.ingest(workload.write_records(home / "run.jsonl"))
    path = home / "report.html"
    durations = {"write_s": measure_seconds(lambda: store.report(run, path))}
    durations |= time_page_actions(browser, path, f"q{workload.version_count}")
    targets = {"write_s": 10, "open_s": 3, "select_s": 0.5, "search_s": 0.5}
    metrics = {
        name: check_at_most(value, targets[name] * call_count / 10_000)
        for name, value in durations.items()
    }
    metrics["megabytes"] = round(path.stat().st_size / 1e6, 1)
    return metrics


def main(call_count=10_000):
    with open_temporary_store() as (store, home), chromium.launch_browser() as browser:
        store.report(demo.load_demo_run(store.db), home / "report.html")  # Neo4j plans on first use
        print_metrics(measure_report(store, home, browser, call_count))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
