"""Which nodes of a model run on a device, and which fall back to the CPU."""
