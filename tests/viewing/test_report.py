"""The run report's behaviour in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.workloads import WorkloadBuilder
from tests.chromium import WAIT_FOR_PAINT_SCRIPT
from tests.viewing.conftest import SPECIAL_RUN_ID, SPECIAL_TEXT


class ReportPage:
    def __init__(self, page):
        self.page, self.panel = page, page.locator("#panel")

    def get_mark_position(self, id):
        """Return the canvas coordinates of the item's first mark."""
        self.page.evaluate(WAIT_FOR_PAINT_SCRIPT)
        return self.page.evaluate(
            """id => {
                const mark = MARKS.find((mark) => ITEMS[mark.item].id === id);
                return { x: timeline.getX(mark.x), y: timeline.getY(mark.row) };
            }""",
            id,
        )

    def click_mark(self, id):
        self.page.locator("#canvas").click(position=self.get_mark_position(id))

    def get_mark_pixel(self, id):
        return self.page.evaluate(
            """({ x, y }) =>
                [...getElement("canvas").getContext("2d").getImageData(x, y, 1, 1).data]""",
            self.get_mark_position(id),
        )

    def get_highlighted_ids(self, label):
        script = "label => filterByLabel(label, [...timeline.highlighted]).map(i => ITEMS[i].id)"
        return set(self.page.evaluate(script, label))

    def get_selected_id(self):
        return self.panel.locator(".fields dd").first.inner_text()


@pytest.fixture(scope="module")
def open_report(chromium, sample_store, tmp_path_factory):
    """A function that opens a run's report. Script errors and network requests fail the module."""
    page, paths_by_run, errors = chromium.new_page(viewport={"width": 1440, "height": 1000}), {}, []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on(
        "request", lambda request: request.is_navigation_request() or errors.append(request.url)
    )

    def open_run_report(run):
        if run not in paths_by_run:
            paths_by_run[run] = sample_store.report(
                run, tmp_path_factory.mktemp("report") / "report.html"
            )
        page.goto(paths_by_run[run].as_uri())
        page.evaluate(WAIT_FOR_PAINT_SCRIPT)
        return ReportPage(page)

    yield open_run_report
    assert errors == []


def test_selecting_a_version_highlights_its_lineage_call_inputs_and_evidence(
    open_report, sample_store
):
    report = open_report("demo")
    before = {id: report.get_mark_pixel(id) for id in ("q4", "q8")}
    report.click_mark("q7")

    expect(report.panel).to_contain_text("Round each line, halves up")
    lineage = sample_store.query("lineage", run="demo", version="q7")["version"]
    [call] = sample_store.query("attribution", run="demo", version="q7")["call"]
    assert report.get_highlighted_ids("TaskVersion") == {"q7", *lineage}
    assert call in report.get_highlighted_ids("Call")
    assert report.get_highlighted_ids("Event") == set(
        sample_store.query("context", run="demo", call=call)["event"]
    )
    assert report.get_highlighted_ids("Evidence") == {"first-test", "second-test"}
    assert report.get_mark_pixel("q4") == before["q4"]
    assert report.get_mark_pixel("q8") != before["q8"]

    report.panel.get_by_role("button", name="pass: pytest").click()
    expect(report.panel).to_contain_text("48 passed")


def test_the_bands_are_stacked_and_aligned_in_time(open_report):
    report = open_report("demo")
    version, call = report.get_mark_position("q7"), report.get_mark_position("c24")
    assert version["x"] == call["x"]
    assert version["y"] < call["y"]
    assert report.get_mark_position("c23")["x"] < call["x"] < report.get_mark_position("c25")["x"]
    report.click_mark("c23")
    expect(report.panel).to_contain_text("Saved billing/totals.py")
    report.panel.get_by_role("button", name="billing/totals.py", exact=True).click()
    assert report.get_highlighted_ids("Call") == {"c6", "c9", "c23"}


def test_report_lists_findings_and_costs(open_report, sample_store):
    report = open_report("demo")
    findings = sample_store.diagnose("demo")
    expect(report.panel.locator("h2")).to_have_text(f"{len(findings)} findings")
    report.panel.get_by_role("button", name="changed after check").click()
    assert "approval" in report.get_highlighted_ids("Evidence")
    most_expensive_row = report.page.locator("#cost-by-agent tbody tr").first
    expect(most_expensive_row).to_have_text(re.compile(r"coder.*\$0\.0551"))
    expect(report.page.locator("#cost-by-task")).to_contain_text("Write the notice to customers")


def test_keyboard_searches_navigates_and_zooms(open_report):
    report = open_report("demo")
    keyboard = report.page.keyboard
    keyboard.press("/")
    keyboard.type("2.665")
    expect(report.panel).to_contain_text("1 match")
    keyboard.press("Enter")
    keyboard.press("Enter")
    assert report.get_selected_id() == "test-failure"

    keyboard.press("Escape")
    keyboard.press("Shift+Tab")
    visited = []
    for key in ("ArrowRight", "ArrowDown", "ArrowRight", "End"):
        keyboard.press(key)
        visited.append(report.get_selected_id())
    assert visited == ["q1", "q2", "q4", "second-test"]

    def get_mark_distance():
        return report.get_mark_position("q7")["x"] - report.get_mark_position("q4")["x"]

    fitted_distance = get_mark_distance()
    keyboard.press("+")
    assert get_mark_distance() == pytest.approx(2 * fitted_distance)
    keyboard.press("0")
    assert get_mark_distance() == pytest.approx(fitted_distance)


def test_the_routing_matrix_follows_the_phases(open_report, load_run):
    script = WorkloadBuilder("phased", ["a", "b", "c"])
    for sender, recipient in [*(["ab", "ba"] * 30), *(["ac", "ca"] * 30)]:
        script.start_activation(sender)
        script.call_model(20)
        script.send_last_event(recipient)
        script.end_activation()
    page = open_report(load_run("phased", script.records)).page
    from_a = page.locator("#matrix tbody tr").first.locator("td")
    expect(from_a).to_have_text(["", "30", "30"])
    expect(page.locator("#topology path[marker-end]")).to_have_count(4)
    page.get_by_role("button", name="Phase 2").click()
    expect(from_a).to_have_text(["", "", "30"])
    expect(page.locator("#topology path[marker-end]")).to_have_count(2)


def test_trace_text_is_shown_exactly_and_is_never_markup(open_report):
    report = open_report(SPECIAL_RUN_ID)
    expect(report.page.locator("h1")).to_contain_text("</script><b id='bold'>&amp;")
    report.click_mark("q2")
    assert report.panel.locator("pre").all_text_contents()[1:3] == [SPECIAL_TEXT, str(2**70 + 1)]
    assert report.page.locator("b").count() == 0


def test_inferred_call_is_hollow_and_labelled(open_report):
    report = open_report(SPECIAL_RUN_ID)
    white = [255, 255, 255, 255]
    assert report.get_mark_pixel("h1.3") == white != report.get_mark_pixel("h1.2")
    report.click_mark("h1.3")
    expect(report.panel).to_contain_text("inferred, not declared")


def test_empty_run_renders_without_findings(open_report):
    report = open_report("empty")
    report.page.get_by_role("application").press("ArrowDown")
    expect(report.panel).to_contain_text("No findings")
