"""Analyses of stored runs. They read the store only through `dig_tag.store.readers`."""
