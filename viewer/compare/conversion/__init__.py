"""Compares a converted model with its source. `matching.correspond` is the entry point."""
