"""Ranking images by quality: labels in, and scores from a trained model out."""

from scanworthy.rank.best_frames import best
from scanworthy.rank.ranker import ChanceWarning, Comparison, Ranker, Score

__all__ = ["ChanceWarning", "Comparison", "Ranker", "Score", "best"]
