"""Turns an image or a WAV file into an input, and states every step."""
