"""What a click, a search or a trace shows."""
