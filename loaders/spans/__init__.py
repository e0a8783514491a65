"""Traces made of spans: readers return `Span` objects, and `mapping` converts them to records."""
