"""Builds the data that the page shows for a selected part, a search or a trace."""
