"""Crowds and levels of detail."""
