"""The notebooks, run from top to bottom in a real kernel."""

from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

NOTEBOOK_DIRECTORY = Path(__file__).parents[2] / "notebooks"
# By notebook: its image count, the files that it writes, and a substring of its output.
EXPECTED = {
    "1-tour": (3, ["dig-tag-demo.html", "dig-tag-timeline.svg"], "only on older versions"),
    "2-experiments": (7, [], "exact, hierarchical"),
    "3-evolution": (2, ["dig-tag-simulated-library.html"], "+instruction: "),
    "4-cypher": (1, [], "replaced_by"),
}


def read_notebook(name):
    return nbformat.read(NOTEBOOK_DIRECTORY / f"{name}.ipynb", as_version=4)


def test_notebooks_are_saved_without_outputs():
    assert sorted(path.stem for path in NOTEBOOK_DIRECTORY.glob("*.ipynb")) == list(EXPECTED)
    for name in EXPECTED:
        nbformat.validate(notebook := read_notebook(name))
        assert not any(
            cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells
        )


@pytest.mark.parametrize("name", EXPECTED)
def test_notebook_runs_without_changing_user_data(name, store, env, tmp_path):
    with store.record("mine", tags=["experiment", "simulated-demo"]) as run:
        run.inject("Keep this")
    store.library().init()
    history, working_directory = store.library().history(), tmp_path / "work"
    working_directory.mkdir()

    # With empty `kernel_dirs`, the kernel runs on this interpreter.
    kernels = KernelSpecManager(kernel_dirs=[])
    manager = AsyncKernelManager(kernel_spec_manager=kernels, ip="127.0.0.1")
    client = NotebookClient(read_notebook(name), km=manager, timeout=300)
    notebook = client.execute(
        cwd=str(working_directory), env=env | {"IPYTHONDIR": str(tmp_path)}, cleanup_kc=True
    )

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    output_data = [output.get("data") or {"text/plain": output.text} for output in outputs]
    image_count, file_names, expected_text = EXPECTED[name]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert sum("image/png" in data for data in output_data) == image_count
    assert any(expected_text in data["text/plain"] for data in output_data)
    assert sorted(path.name for path in working_directory.iterdir()) == file_names
    assert set(store.runs()["run"]) - {"demo"} == {"mine"}
    assert list(store.cypher("MATCH (l:Library) RETURN l.dig_key AS name")["name"]) == ["main"]
    assert store.library().history() == history
