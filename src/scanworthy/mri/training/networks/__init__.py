"""The torch modules of the brain MRI model."""
