"""The rules of DIG, TAG and Z. Pure: records go in and a graph comes out, with no I/O."""
