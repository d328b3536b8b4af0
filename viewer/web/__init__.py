"""The HTTP server. It never reads a model: it finds one in the store and forwards a worker's response."""
