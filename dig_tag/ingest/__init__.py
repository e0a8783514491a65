"""Ingestion: read a source, redact it, apply the rules and save the run."""
