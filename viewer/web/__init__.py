"""The HTTP side. It never reads a model: it finds one in the store and passes a worker's bytes on."""
