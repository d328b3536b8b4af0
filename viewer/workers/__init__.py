"""Processes with time and memory limits, in which every query runs.

`child` and `deferred` run in the worker. The other modules run in its parent, and import nothing heavy.
"""
