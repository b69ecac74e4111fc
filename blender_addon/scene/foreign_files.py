"""FBX files, which only Blender's own importer reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object

from ..errors import Failure
from . import originals, temporary

SUFFIXES = (".fbx",)
_GREY = (0.8, 0.8, 0.8, 1)


@contextmanager
def opened(path: Path) -> Iterator[tuple[list[Object], list[str]]]:
    """The file's parts in a temporary scene, and notes for the artist."""
    if not path.is_file():
        raise Failure(f"Cannot read {path}: there is no such file")
    known = set(bpy.data.materials)
    with temporary.empty_scene() as scene:
        try:
            bpy.ops.wm.fbx_import(filepath=str(path), use_anim=False)
        except RuntimeError as error:
            raise Failure(
                f"Cannot read {path}: {str(error).strip().splitlines()[0].removeprefix('Error: ')}"
            ) from error
        strays = _unplug_strays(set(bpy.data.materials) - known, path)
        notes = [f"Left out textures that are not in the file's folder: {strays}."] if strays else []
        bpy.context.evaluated_depsgraph_get()  # brings the view layer up to date
        yield originals.among(scene.objects), notes


def _is_with(image: Any, path: Path) -> bool:
    """Whether it came out of the file, or lies in its folder tree."""
    place = Path(bpy.path.abspath(image.filepath)).resolve()
    is_inside = place.is_relative_to(path.resolve().parent) and (place.is_file() or image.source == "TILED")
    return image.packed_file is not None or is_inside


def _unplug_strays(materials: set[Any], path: Path) -> int:
    """Takes out the images that are not with the file, and counts them. What they coloured becomes grey."""
    nodes = [node for material in materials if material.node_tree for node in material.node_tree.nodes]
    strays = [node for node in nodes if node.type == "TEX_IMAGE" and node.image and not _is_with(node.image, path)]
    count = len({node.image for node in strays})
    for node in strays:
        for link in node.outputs["Color"].links:
            if link.to_socket.name == "Base Color":
                link.to_socket.default_value = _GREY
        node.id_data.nodes.remove(node)
    return count
