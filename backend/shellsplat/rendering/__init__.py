"""Cameras, lighting, render passes, and the rasterisers with the reference that they follow."""
