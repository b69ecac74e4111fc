"""Operators. Each reads its properties and runs one workflow."""

from . import avatars, crowds, motions, outputs, setup

CLASSES = (*setup.CLASSES, *avatars.CLASSES, *motions.CLASSES, *outputs.CLASSES, *crowds.CLASSES)
