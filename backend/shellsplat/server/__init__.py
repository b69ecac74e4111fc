"""The process that the Blender add-on talks to."""
