"""Settings of this computer. None of them is stored in a .blend file, so no file can choose what is run."""

import os
from typing import cast

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

PACKAGE: str = __package__ or ""


class Preferences:
    """The properties of the add-on's preferences, whose class is among the panels."""

    python: StringProperty(
        name="Interpreter",
        subtype="FILE_PATH",
        description="A Python that already has the shellsplat package. Leave empty to use the one that Set Up builds",
    )
    model: StringProperty(name="Model", subtype="DIR_PATH", description="A model folder. Leave empty for the default")
    device: EnumProperty(
        name="Renderer",
        items=[
            ("auto", "Automatic", "The GPU if it passes a test render, and the CPU otherwise"),
            ("cpu", "CPU", ""),
            ("cuda", "NVIDIA GPU", ""),
        ],
    )
    smplx: BoolProperty(
        name="Also Install smplx",
        description="For your own scripts in the backend's environment. It is licensed for non-commercial use only",
    )


def current() -> Preferences:
    assert bpy.context.preferences
    return cast(Preferences, bpy.context.preferences.addons[PACKAGE].preferences)


def named_python() -> str:
    """The interpreter that the user chose, if any. A path relative to the open file does not count."""
    chosen = current().python
    return os.environ.get("SHELLSPLAT_PYTHON") or (chosen if not chosen.startswith("//") else "")


def model() -> str:
    return bpy.path.abspath(current().model)
