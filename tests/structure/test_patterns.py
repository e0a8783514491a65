import pytest

from dig_tag.analysis.structure.patterns import classify_patterns
from dig_tag.store.readers.rows import DeliveryStep


def classify_turns(turns, created=""):
    """`a>bc` is a message to two agents, and `a=b` a delegation."""
    steps = [
        DeliveryStep(turn[0], recipient, "delegation" if turn[1] == "=" else "message")
        for turn in turns.split()
        for recipient in turn[2:]
    ]
    return classify_patterns(steps, set(created))


EXAMPLES_BY_PATTERN = {
    "sequential": ["a>b", "a>b b>c c>d " * 3, "a>bc b>c", "a>b b>b b>c"],
    "hierarchical": [
        "a>bc b>de c>fg",
        "a>bc b>de c>fg d>b e>b f>c g>c b>a c>a",
        "a>bc b>de c>fg d>a e>a f>a g>a",
        "d>b e>b f>c g>c b>a c>a",
        "a=b b=c c>b b>a",
        "a=b b=cd c>b d>b b>a",
    ],
    "supervisor": [
        "h>a a>h h>b b>h h>c c>h",
        "h=a a>h",
        "u>h h>a a>h h>b b>h h>u",
        "a>h h>a b>h h>b c>h h>c",
        "h>a a>h h>b b>h h>c c>h " * 5 + "a>b",
    ],
    "mesh": ["a>bc b>ac c>ab", "a>bcd b>acd", "a>b b>c c>d d>a a>c b>d c>a d>b"],
    "fan-out/fan-in": [
        "s>abc a>t b>t c>t",
        "s>a a>t s>b b>t",
        "h>a h>b h>c c>h a>h b>h " * 2,
        "h>abc",
        "a>h b>h c>h",
        "h>ab a>c b>d c>h d>h",
    ],
    "cyclic": [
        "a>b b>c c>a",
        "a>b b>a a>b",
        "a>b b>c c>b b>c c>d",
        "p>w w>r r>w w>r r>p",
        "a>bd b>ca c>db d>ac",
    ],
}


@pytest.mark.parametrize(
    ("name", "turns"), [(n, t) for n, ts in EXAMPLES_BY_PATTERN.items() for t in ts]
)
def test_graph_and_order_determine_the_pattern(name, turns):
    assert set(classify_turns(turns).values()) == {name}


def test_workers_are_dynamic_when_most_were_created():
    assert classify_turns("h>abc a>h b>h c>h", "ab")["h"] == "dynamically created workers"
    assert classify_turns("h>abc a>h b>h c>h", "a")["h"] == "fan-out/fan-in"
    assert classify_turns("a>b b>c", "bc")["a"] == "sequential"


def test_disconnected_teams_are_classified_separately():
    assert classify_turns("a>b c>d d>c e>e") == {
        **dict.fromkeys("ab", "sequential"),
        **dict.fromkeys("cd", "cyclic"),
    }
