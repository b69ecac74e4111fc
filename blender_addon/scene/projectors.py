"""Image Empties, with which the artist places prints."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ..errors import Failure
from . import armature, avatars, color_baking, current, modes, stance, temporary
from .clouds import Array

_TARGET = "shellsplat_print_on"  # the property of an Empty that names its avatar
_SIZE = 0.2  # metres
_FROM_CHEST = (0, -0.25, 0.06)  # metres
_FACING_FRONT = Matrix.Rotation(np.pi / 2, 4, "X")


def selected() -> list[Object]:
    return [each for each in modes.selected() if (each.type, each.empty_display_type) == ("EMPTY", "IMAGE")]


def target() -> Object | None:
    """The active or selected avatar, or else the one that the selected Empty was added for."""
    named = [empty.get(_TARGET) for empty in selected()]
    owners = [avatars.cloud_of(current.scene().objects.get(name)) for name in named if isinstance(name, str)]
    return next(filter(None, [avatars.active(), *avatars.selected(), *owners]), None)


def add(cloud: Object, path: str) -> Object:
    """Before the avatar's chest, and selected alone so that it can be moved."""
    rig = avatars.rig_of(cloud)
    chest = armature.pose_bones(rig).get("spine3")
    if not Path(path).is_file():
        raise Failure(f"Cannot read {path}: there is no such file")
    image: Any = bpy.data.images.load(path)
    if not image.size[0]:
        bpy.data.images.remove(image)
        raise Failure(f"Cannot read {path} as an image")
    to_world = Matrix(stance.of(cloud).to_world.tolist())
    center = to_world.inverted_safe() @ rig.matrix_world @ chest.head if chest else (0, 0, 0)
    modes.leave_mode()
    empty = bpy.data.objects.new(Path(path).stem, None)
    empty.empty_display_type = "IMAGE"
    empty.empty_display_size = _SIZE
    empty.use_empty_image_alpha = True
    empty.data = image
    empty[_TARGET] = cloud.name
    empty.matrix_world = to_world @ Matrix.Translation(np.add(center, _FROM_CHEST).tolist()) @ _FACING_FRONT
    modes.link(empty)
    modes.select([empty], empty)
    return empty


def matrix(empty: Any) -> Array:
    """[4, 4] to the world, from a space in which the image is centred and its longer side is 1."""
    size = np.array(_image(empty).size)
    center = (np.array(empty.empty_image_offset) + 0.5) * size / size.max()
    return np.array(empty.matrix_world @ Matrix.Scale(empty.empty_display_size, 4) @ Matrix.Translation((*center, 0)))


def write_image(empty: Object, path: Path) -> None:
    """As a PNG, whether it is packed, painted or of a format that only Blender reads."""
    image = _image(empty)
    with temporary.new_data_removed():
        copy: Any = bpy.data.images.new("Print", *image.size, alpha=True, float_buffer=image.is_float)
        copy.pixels.foreach_set(color_baking.pixels_of(image).ravel())
        copy.file_format = "PNG"
        copy.save(filepath=str(path))


def _image(empty: Any) -> Any:
    if empty.data is None or not empty.data.size[0]:
        raise Failure(f"{empty.name} shows no image")
    return empty.data
