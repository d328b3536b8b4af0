"""Observes the values inside If branches, function calls and loop bodies."""
