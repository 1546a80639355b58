"""From judgements between items to a score for each."""
