"""Runs work in a child process, so that a crash, a hang or a lack of memory cannot end the parent.

`parent.py` starts and watches the process, and `child.py` is its entry point. Both are imported before the
first picture is drawn, so they use only the standard library.
"""
