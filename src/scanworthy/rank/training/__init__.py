"""Training a ranker: features from a frozen encoder, then one of several methods on them."""
