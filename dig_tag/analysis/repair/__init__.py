"""Locating the cause of a wrong result: `recheck` for suspects and taint, `trace` for one value."""
