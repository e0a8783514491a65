"""The command line: a thin wrapper around `dig_tag.connect()`."""

from dig_tag.store import driver_import
lazy from dig_tag.cli.app import run_app


def main() -> None:
    # Must precede any other import of the driver, so `run_app` is lazy.
    driver_import.import_driver()
    run_app()
