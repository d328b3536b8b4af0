"""Processes with limits, where all that reads a model runs.

`pool`, `worker` and `process` are the parent's side and import nothing heavy.
`child`, `jobs` and `session` run in the worker. `pipe` is what both speak.
"""
