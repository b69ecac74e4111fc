"""Scaffolds, the shells above them, and the anchors that Gaussians hang from."""
