"""Stills and clips, as a viewer shows them."""
