"""Model file formats, one package each."""
