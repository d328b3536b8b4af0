"""Finds all the errors and waste in a model in one pass, and links each finding to its nodes."""
