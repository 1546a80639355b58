"""`rank evaluate`: every method on the same features and folds."""
