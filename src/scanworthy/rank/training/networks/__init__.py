"""The torch modules of a ranker."""
