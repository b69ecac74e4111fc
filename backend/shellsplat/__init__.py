"""Clothed, posable 3D Gaussian humans. docs/api.md describes the names here.

They are imported on first use, so that the command line starts at once and only generating loads torch.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "Avatar": "avatar.avatar",
    "Camera": "rendering.camera",
    "Crowd": "crowd.crowd",
    "Path": "crowd.grounds",
    "Surface": "crowd.grounds",
    "Thresholds": "crowd.detail",
    "make_crowd": "crowd.crowd",
    "render_crowd": "crowd.drawing",
    "simplify": "avatar.lod",
    "write_crowd": "crowd.shots",
    "Gaussians": "core.gaussians",
    "Model": "wardrobe.model",
    "Motion": "motion.motion",
    "POSES": "motion.presets",
    "HAND_POSES": "motion.presets",
    "Pose": "body.pose",
    "ShellsplatError": "core.errors",
    "bake_piece": "importing.own_piece",
    "export": "formats.export",
    "fit": "gsm.fitting",
    "load_smpl": "formats.smpl_file",
    "import_checkpoint": "gsm.checkpoint",
    "load_selection": "gsm.selections",
    "load_avatar": "loading",
    "load_model": "loading",
    "load_motion": "loading",
    "render": "rendering.pictures",
    "render_frames": "rendering.pictures",
    "write_image": "formats.images",
    "write_video": "formats.video",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'shellsplat' has no attribute {name!r}")
    return getattr(import_module(f"shellsplat.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
