"""Avatars and crowds as Blender data. Nothing here talks to the backend."""
