"""Annotation: a study on disk, what each rater is asked, and the server that asks it."""
