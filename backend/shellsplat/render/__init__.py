"""Cameras and rasterisers."""
