"""What a model holds and what it costs. The rules are in docs/counting.md."""
