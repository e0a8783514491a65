"""Typed readers: functions that run the statements in `cypher/readers/` and return typed rows."""
