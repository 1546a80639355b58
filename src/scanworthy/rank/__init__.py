"""Ranking images by quality: labels in, and scores from a trained model out."""

from scanworthy.rank.ranker import Comparison, Ranker, Score

__all__ = ["Comparison", "Ranker", "Score"]
