"""Fitting every limit, scale and interval of a model, on scans that its networks did not learn from."""
