"""Fuzz our own parsers. See docs/reliability.md."""
