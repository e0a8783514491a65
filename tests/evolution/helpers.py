"""Storing runs and reflections without a model."""

from dig_tag.evolution.library.items import ItemEdit
from dig_tag.evolution.library.ledger import LibraryChange

RULE = "pair/cite"  # The rule of the `library` fixture.
SECRET = "ghp_" + "a1" * 18


def record_run(store, run_id, score=0.0, **options):
    """Store a run with one handoff that follows RULE, and return that call's id."""
    with store.record(run_id, agents=["verifier"], **options) as run:
        with run.activation("researcher") as researcher:
            researcher.say(
                "a private payload", to="verifier", kind="handoff", metadata={"uses": f"{RULE}@1"}
            )
        run.outcome("success" if score else "failure", score)
    return store.table("calls", run=run_id).to_dicts()[-1]["call"]


def commit_reflection(library, run_id, *edits, status="applied", use=None):
    change = LibraryChange("reflection", list(edits), status=status, run=run_id)
    return library.ledger.commit_change(change, use)


def build_edit(library, item=RULE, cites=(), **fields):
    base = library.read_version(item).body
    return ItemEdit(item, base.model_copy(update=fields), "It was needed.", base, cites=list(cites))
