"""The sidebar tab and the menu entries."""

from typing import Any

import bpy

from . import avatar, crowd, generate, motion, output, status

CLASSES = (*status.CLASSES, *generate.CLASSES, *avatar.CLASSES, *motion.CLASSES, *crowd.CLASSES, *output.CLASSES)


def _add_entries(menu: Any, context: Any) -> None:
    menu.layout.operator_context = "INVOKE_REGION_WIN"
    menu.layout.operator("shellsplat.generate", text="Shellsplat Avatar", icon="USER").randomize = True


def _import_entries(menu: Any, context: Any) -> None:
    menu.layout.operator("shellsplat.import_avatar", text="Shellsplat Avatar (.npz)")
    menu.layout.operator("shellsplat.import_motion", text="Shellsplat Motion (.bvh, .npz)")


def _export_entries(menu: Any, context: Any) -> None:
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
