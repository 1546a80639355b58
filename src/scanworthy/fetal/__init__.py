"""Fetal ultrasound: from a concept model's reading to a plane, criteria and a score."""

from scanworthy.fetal.clips import best
from scanworthy.fetal.pipeline import check
from scanworthy.fetal.result import Result

__all__ = ["Result", "best", "check"]
