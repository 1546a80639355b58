"""`mri evaluate`: how far a model can be trusted on your scans."""
