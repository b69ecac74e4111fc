"""Measures of a model against a dataset."""
