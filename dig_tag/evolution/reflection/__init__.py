"""Learning library changes from stored runs."""
