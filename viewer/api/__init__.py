"""The Python API. Models are read in worker processes, so a malformed file cannot crash the caller."""
