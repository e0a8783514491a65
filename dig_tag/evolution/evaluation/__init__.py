"""Running trials, and scoring a library on holdout and validation tasks."""
