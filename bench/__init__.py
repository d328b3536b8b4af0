"""Times viewer against its peers and against itself. The method is in docs/performance.md."""
