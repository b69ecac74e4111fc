"""Turns MakeHuman assets into pieces."""
