"""Helpers that several parts of evolution share."""
