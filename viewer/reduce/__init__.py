"""Reduces a model that a runtime refuses, crashes on or gets wrong to a small one that still fails."""
