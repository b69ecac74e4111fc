"""The registry of renderers. This file imports none of them, so listing their names costs nothing."""

from typing import NamedTuple


class RendererEntry(NamedTuple):
    """Its module has cpu.py's `draw` and `draw_avatar`, and `prepare`, which names the hardware or raises."""

    title: str
    module: str
    package: str  # the optional dependency that it needs


# Those besides the CPU's, which always works, in order of preference.
RENDERERS = {"cuda": RendererEntry("CUDA", "shellsplat.rendering.renderers.cuda", "gsplat")}
DEVICES = ("auto", "cpu", *RENDERERS)  # the choices for rendering
COMPUTE_DEVICES = ("auto", "cpu", "cuda")  # the choices for torch
