"""Rules for operators outside the standard domain. Importing this package registers them."""

from viewer.shapes.rules import attention, fused, ml, quantised

__all__ = ["attention", "fused", "ml", "quantised"]
