"""Jobs that join the parts below."""
