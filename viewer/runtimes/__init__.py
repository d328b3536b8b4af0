"""The runtimes that may be installed: importing them quietly, and handing them a model."""
