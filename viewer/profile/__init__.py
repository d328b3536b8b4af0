"""Where the time goes, and any other figure that a file gives for each node."""
