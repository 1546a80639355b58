"""The loops and losses, and the only writer of model folders. Needs the `train` extra."""
