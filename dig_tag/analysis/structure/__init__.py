"""The communication structure of runs: topology, patterns, phases and differences."""
