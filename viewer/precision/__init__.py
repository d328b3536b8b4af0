"""Finds the layers that a lower precision would harm, before the model is converted."""
