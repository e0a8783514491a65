"""The library's report, tested in Chromium."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from dig_tag.evolution.library.items import ItemEdit
from dig_tag.evolution.library.ledger import LibraryChange, LibraryUse
from tests.viewing.conftest import SPECIAL_TEXT

RULE = {"team": "pricing", "sender": "researcher", "recipient": "analyst", "trigger": "Always"}
SKILL = {"agent": "analyst", "description": "Convert units", "procedure": "Multiply."}


def learn_from_run(store, library, run, score, item=None, status="applied", **fields):
    """Store a run of the pricing team, and a reflection that sets `fields` of `item`."""
    with store.record(run, title=f"Task of {run} {SPECIAL_TEXT}") as recorder:
        recorder.outcome("success" if score else "failure", score=score)
    state = library.read_state()
    base = item and state.get_version(item).body
    edits = (
        [ItemEdit(item, base.model_copy(update=fields), f"{run} showed it.", base, cites=["c7"])]
        if item
        else []
    )
    used = [state.get_version(name).reference for name in ("pricing", "pricing/first", "analyst")]
    change = LibraryChange("reflection", edits, status=status, run=run)
    library.ledger.commit_change(change, LibraryUse(run, {"team": "pricing"}, used))


@pytest.fixture(scope="module")
def library(shared_store):
    library = shared_store.library("reported")
    library.init()
    library.add("team", "pricing", {"description": "Prices", "members": ["researcher", "analyst"]})
    library.add(
        "team", "équipe", {"description": SPECIAL_TEXT, "members": ["writer"]}, SPECIAL_TEXT
    )
    library.add("rule", "first", RULE | {"instruction": "Send any figure."})
    library.add("skill", "units", SKILL)
    learn_from_run(shared_store, library, "lesson-1", 0)
    learn_from_run(
        shared_store,
        library,
        "lesson-2",
        0,
        "pricing/first",
        instruction="Send the earliest figure.",
    )
    learn_from_run(shared_store, library, "lesson-3", 1)
    learn_from_run(
        shared_store, library, "lesson-4", 1, "analyst/units", procedure="Multiply, then round."
    )
    learn_from_run(
        shared_store, library, "lesson-5", 0, "pricing/first", "pending", fallback="Ask again."
    )
    shared_store.delete("lesson-4")
    library.retire("équipe", SPECIAL_TEXT)
    yield library
    library.delete()
    for number in (1, 2, 3, 5):
        shared_store.delete(f"lesson-{number}")


@pytest.fixture(scope="module")
def report_path(library, tmp_path_factory):
    return library.report(tmp_path_factory.mktemp("report") / "library.html")


@pytest.fixture
def page(chromium, report_path):
    """Fails the test if the page raises an error or requests anything but its own file."""
    page, errors = chromium.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda r: r.is_navigation_request() or errors.append(r.url))
    page.goto(report_path.as_uri())
    yield page
    page.close()
    assert errors == []


def select_entry(page, name):
    page.locator("nav").get_by_role("link", name=name).click()
    expect(page.locator("h2.name")).to_have_text(name)


def test_a_teams_history_has_diffs_causes_and_outcomes(page):
    select_entry(page, "pricing")
    expect(page.locator(".parts")).to_contain_text("Send the earliest figure.")
    expect(page.locator(".record circle")).to_have_count(4)
    changes = page.locator(".change")
    expect(changes).to_contain_text(["waits for approval", "lesson-2", "pricing/first", "Prices"])
    expect(changes).to_have_count(4)

    learned = changes.nth(1)
    expect(learned.locator("del")).to_have_text("- instruction: Send any figure.")
    expect(learned.locator("ins")).to_have_text("+ instruction: Send the earliest figure.")
    expect(learned.locator(".cause .chip")).to_have_text("failure")
    expect(learned).to_contain_text("lesson-2 showed it. Cites c7.")
    expect(learned.locator(".outcomes")).to_have_text(
        "Mean score before 0.00 (2 runs), after 0.50 (2 runs)"
    )


def test_a_member_links_to_its_skills(page):
    select_entry(page, "pricing")
    page.locator("main").get_by_role("link", name="analyst").click()
    expect(page.locator(".parts")).to_contain_text("Convert units")
    expect(page.locator(".change").first).to_contain_text("run deleted")
    expect(page.locator(".change ins").first).to_have_text("+ procedure: Multiply, then round.")
    page.go_back()
    expect(page.locator("h2.name")).to_have_text("pricing")


def test_keyboard_navigation(page):
    entries = page.locator("nav a")
    page.keyboard.press("/")
    page.keyboard.type("THEN ROUND")
    expect(entries).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.locator("h2.name")).to_have_text("analyst")
    for key in ("Tab", "Enter"):  # The first link goes to the agent's team.
        page.keyboard.press(key)
    expect(page.locator("h2.name")).to_have_text("pricing")
    for key in ("/", "ControlOrMeta+a", "Delete", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h2.name")).to_have_text("Overview")
    page.keyboard.press("Escape")
    expect(entries.first).to_be_focused()


def test_text_is_not_parsed_as_html(page):
    expect(page.locator("#bold")).to_have_count(0)
    select_entry(page, "équipe")
    expect(page.locator("main")).to_contain_text("</script><b id='bold'>&amp;")
    expect(page.locator("#bold")).to_have_count(0)
    expect(page.locator(".change .chip").first).to_have_text("retired")


def test_the_report_command(library, report_path, env, tmp_path):
    def run_report_command(*args):
        command = [sys.executable, "-m", "dig_tag", "evolve", "report", *args]
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)

    result = run_report_command("-l", library.name, "-o", "out.html", "--json")
    assert json.loads(result.stdout) == {"library": library.name, "file": "out.html"}
    assert (tmp_path / "out.html").read_bytes() == report_path.read_bytes()
    failed = run_report_command("-l", "absent")
    assert failed.returncode and "no library 'absent'" in failed.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out.html"]
