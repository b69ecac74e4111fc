"""Cameras, shading and the reference rasteriser."""
