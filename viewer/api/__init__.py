"""The Python API. Models are read in workers, so a strange file cannot crash the calling process."""
