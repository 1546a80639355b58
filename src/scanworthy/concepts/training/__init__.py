"""Training a concept bottleneck: the observer, the conceiver and the concluder, one after another."""
