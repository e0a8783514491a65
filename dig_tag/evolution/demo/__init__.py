"""The evaluation protocol on a simulated model and simulated tasks."""
