"""The fast rasterisers."""
