"""The steps of a cut: selection, region, ports, assemble, tidy. `changes/extract.py` takes them in turn."""
