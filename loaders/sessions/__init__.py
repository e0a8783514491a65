"""Code shared by the loaders for coding agents.

Each format's reader converts transcript lines to threads of `steps`, from which the run's records
are built. `workspace` derives files, commits and checks from the tool calls.
"""
