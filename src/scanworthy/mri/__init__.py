"""Checking a brain MRI: prepare, predict, summarise, judge."""

from scanworthy.mri.checking import check
from scanworthy.mri.model import Model
from scanworthy.mri.result import Result

__all__ = ["Model", "Result", "check"]
