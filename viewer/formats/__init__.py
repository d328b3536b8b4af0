"""Model file formats. Each is a package here that defines `FORMAT`, and has a line in `registry.FORMATS`."""
