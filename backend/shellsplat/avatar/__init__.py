"""Avatars: what they wear, how it is layered, and edits."""
