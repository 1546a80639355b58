"""Pages that open from disk and load nothing."""
