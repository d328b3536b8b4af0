"""The steps of an extraction: region, ports, assemble. `changes/extract.py` runs them."""
