"""Fetal ultrasound: from a concept model's reading to a plane, criteria and a score."""

from scanworthy.fetal.pipeline import Result, check

__all__ = ["Result", "check"]
