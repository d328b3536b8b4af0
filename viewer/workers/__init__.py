"""Processes with limits, where all that reads a model runs.

`pool`, `worker`, `process` and `refining` are the parent's side and import nothing heavy.
`child`, `jobs` and `session` run in the worker. `pipe` and `sizes` are what both speak.
"""
