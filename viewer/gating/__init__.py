"""Judges a model by the user's rules, for `viewer gate`. docs/gate.md describes them."""
