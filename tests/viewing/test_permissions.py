"""Every file and directory that an export, report or plot creates is private to its owner."""

import os
import stat

import pytest

from dig_tag import plots
from dig_tag.exports import DOCUMENT_FORMATS, TABLE_FORMATS


@pytest.fixture(autouse=True)
def permissive_umask():
    previous_umask = os.umask(0)
    yield
    os.umask(previous_umask)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("format", [*DOCUMENT_FORMATS, *TABLE_FORMATS])
def test_exported_file_is_private(sample_store, tmp_path, format):
    new_path, replaced_path = tmp_path / "new.gz", tmp_path / "replaced"
    replaced_path.touch(0o666)
    for path in (new_path, replaced_path):
        sample_store.export("empty", path, format)
        assert get_mode(path) == 0o600


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_created_table_directory_is_private(sample_store, tmp_path, format):
    sample_store.export("demo", f"{tmp_path}/tables/", format)
    assert get_mode(tmp_path / "tables") == 0o700
    assert {get_mode(path) for path in (tmp_path / "tables").iterdir()} == {0o600}


def test_existing_table_directory_keeps_its_mode(sample_store, tmp_path):
    (output_directory := tmp_path / "tables").mkdir(0o755)
    sample_store.export("empty", output_directory, "csv")
    assert get_mode(output_directory) == 0o755
    assert {get_mode(path) for path in output_directory.iterdir()} == {0o600}


def test_report_and_plot_are_private(sample_store, tmp_path):
    assert get_mode(sample_store.report("empty", tmp_path / "report.html")) == 0o600
    plot = plots.timeline(sample_store.graph("empty"))
    assert get_mode(plot.save(tmp_path / "timeline.svg")) == 0o600
