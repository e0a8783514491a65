import pytest


@pytest.fixture
def library(store):
    """The starter pool, with one team, one rule and one skill."""
    library = store.library()
    library.init()
    team = {"description": "One finds a fact and another checks it."}
    library.add("team", "pair", team | {"members": ["researcher", "verifier"]})
    rule = {"team": "pair", "sender": "researcher", "recipient": "verifier", "fields": ["source"]}
    library.add(
        "rule", "cite", rule | {"trigger": "A fact is ready.", "instruction": "Name the page."}
    )
    skill = {"agent": "researcher", "description": "Searching archives."}
    library.add("skill", "archives", skill | {"procedure": "Try the index first."})
    return library
