"""The sidebar tab and the menu entries."""

import bpy
from bpy.types import Context, Menu

from . import avatar, clothes, crowd, generate, motion, output, people, status
from .base import button

CLASSES = (
    *status.CLASSES,
    *generate.CLASSES,
    *people.CLASSES,
    *avatar.CLASSES,
    *clothes.CLASSES,
    *motion.CLASSES,
    *crowd.CLASSES,
    *output.CLASSES,
)


def _add_entries(menu: Menu, context: Context) -> None:
    assert menu.layout
    menu.layout.operator_context = "INVOKE_REGION_WIN"
    button(menu.layout, "generate", "Shellsplat Avatar", "USER", randomize=True)


def _import_entries(menu: Menu, context: Context) -> None:
    assert menu.layout
    menu.layout.operator("shellsplat.import_avatar", text="Shellsplat Avatar (.npz)")
    menu.layout.operator("shellsplat.import_person", text="Shellsplat Person (.ply, .spz, .glb, .fbx, ...)")
    menu.layout.operator("shellsplat.import_motion", text="Shellsplat Motion (.bvh, .npz, .pkl, ...)")


def _export_entries(menu: Menu, context: Context) -> None:
    assert menu.layout
    menu.layout.operator("shellsplat.export_avatar", text="Shellsplat Avatar (.npz)")
    menu.layout.operator("shellsplat.export_splats", text="Shellsplat Splats (.ply, .spz, .glb)")


_MENUS = {
    "VIEW3D_MT_add": _add_entries,
    "TOPBAR_MT_file_import": _import_entries,
    "TOPBAR_MT_file_export": _export_entries,
}


def register() -> None:
    for menu, entries in _MENUS.items():
        getattr(bpy.types, menu).append(entries)


def unregister() -> None:
    for menu, entries in _MENUS.items():
        getattr(bpy.types, menu).remove(entries)
