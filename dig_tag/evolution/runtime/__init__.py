"""Solving one task with a team, and recording the run."""
