"""Checking a brain MRI: survey, grade, segment, judge."""

from scanworthy.mri.model import Model
from scanworthy.mri.pipeline import check
from scanworthy.mri.result import Result

__all__ = ["Model", "Result", "check"]
