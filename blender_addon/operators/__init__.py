"""Operators. Each reads its properties and runs one workflow."""

from . import avatars, clothes, crowds, motions, outputs, people, setup

CLASSES = (
    *setup.CLASSES,
    *avatars.CLASSES,
    *people.CLASSES,
    *clothes.CLASSES,
    *motions.CLASSES,
    *outputs.CLASSES,
    *crowds.CLASSES,
)
