"""A concept bottleneck, run without torch: outlines, named properties, and a conclusion drawn from them."""

from scanworthy.concepts.model import KIND, Axes, Model, Reading
from scanworthy.concepts.schema import OTHER, Schema

__all__ = ["KIND", "OTHER", "Axes", "Model", "Reading", "Schema"]
