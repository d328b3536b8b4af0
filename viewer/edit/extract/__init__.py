"""The steps of an extraction: selection, region, ports, assemble, tidy. `changes/extract.py` runs them."""
