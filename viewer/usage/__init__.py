"""How to call a model: its sizes, inputs, outputs and labels, and an example script."""
