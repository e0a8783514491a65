"""Explaining a result: its lineage, who made each step, from which inputs, on what evidence."""
