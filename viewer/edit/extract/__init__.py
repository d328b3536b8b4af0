"""The steps of an extraction: selector, region, ports, assemble. `changes/extract.py` runs them."""
