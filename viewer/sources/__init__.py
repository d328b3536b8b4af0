"""Reads bytes from files and archives, and tells what kind of file they are."""
