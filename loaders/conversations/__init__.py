"""Loaders for conversations that agent frameworks save as lists of messages.

Each format's reader produces `ChatMessage` objects with their recipients, and `replay` converts
those to records.
"""
