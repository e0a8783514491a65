import pytest


@pytest.fixture
def ingest_split_run(record_run):
    def ingest_run(id, order, cost=1.0, fails=False, **options):
        """Split a task in two, and update the parts at the indexes in `order`."""
        with record_run(id, "pw", **options) as run:
            with run.activation("p") as activation:
                parts = activation.split(activation.open(id), [f"{id} one", f"{id} two"])
                activation.send(parts[0], "w")
            with run.activation("w") as activation:
                for index in order:
                    parts[index] = activation.update(parts[index], "done")
                activation.call("build", error="broken" if fails else None, cost=cost)

    return ingest_run


def get_differences(frame):
    return {row.item: (row.a, row.b) for row in frame.itertuples() if not row.same}


def test_texts_and_the_order_of_parallel_work_are_ignored(store, ingest_split_run):
    ingest_split_run("a", [0, 0, 1])
    ingest_split_run("b", [1, 0, 1])
    assert get_differences(store.diff("a", "b")).keys() <= {"seconds"}


def test_equal_counts_with_another_shape_differ(store, ingest_split_run):
    ingest_split_run("a", [0, 1])
    ingest_split_run("b", [0, 0])
    table = get_differences(store.diff("a", "b").query("aspect == 'tasks'"))
    assert sorted(table.values()) == [(0, 1), (1, 0)]
    assert all(item.startswith("shape ") for item in table)


def test_groups_give_means_with_a_standard_error(store, ingest_split_run):
    ingest_split_run("a1", [0], cost=1, tags=["old"])
    ingest_split_run("a2", [0], cost=3, tags=["old"], fails=True)
    ingest_split_run("b1", [0], cost=5, tags=["new"])
    ingest_split_run("b2", [0], cost=7, tags=["new"])
    ingest_split_run("b3", [0], cost=None, tags=["new"])
    table = store.diff("tag:old", "new").set_index("item")
    assert list(table.loc["cost", ["a", "b", "change"]]) == [2, 6, 4]
    assert table.error["cost"] == pytest.approx(2**0.5)
    assert list(table.loc["failed build calls", ["a", "b"]]) == [0.5, 0]
    assert table.same["p -> w"]
