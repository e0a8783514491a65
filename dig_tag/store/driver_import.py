"""Fast import of the Neo4j driver, for a process that passes it no arrays or data frames."""

import sys

_OPTIONAL_MODULES = ("numpy", "pandas", "pyarrow")


def import_driver() -> None:
    """Import `neo4j` with its optional dependencies hidden; they triple start-up time."""
    hidden_modules = [name for name in _OPTIONAL_MODULES if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden_modules))  # type: ignore[arg-type]
    try:
        import neo4j  # noqa: F401, PLC0415
    finally:
        for name in hidden_modules:
            del sys.modules[name]
