"""Training a ranker: features from a frozen encoder, then ORBNet on them."""
