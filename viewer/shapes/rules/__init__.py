"""Rules for operators outside the standard domain. Importing this package registers them."""

from viewer.shapes.rules import attention, fused, ml, nchwc, quantised

__all__ = ["attention", "fused", "ml", "nchwc", "quantised"]
