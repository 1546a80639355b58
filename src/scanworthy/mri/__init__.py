"""Checking a brain MRI."""
