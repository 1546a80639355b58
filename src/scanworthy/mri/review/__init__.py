"""`mri review`: people decide on a cohort's scans, in a browser."""
