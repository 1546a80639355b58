"""Many scans: their table, metadata, BIDS and pages."""
