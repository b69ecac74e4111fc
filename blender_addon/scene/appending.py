"""Keeps helper data out of the scene when an avatar or a crowd is appended.

Blender 4.5 puts every appended object into the scene, and makes an object for every mesh that has none.
"""

import bpy
from bpy.app.handlers import persistent
from bpy.types import BlendImportContext, Object

from . import crowds, migrations, storage


@persistent
def _on_import(imported: BlendImportContext) -> None:
    blocks = {item.id for item in imported.import_items}
    for owner in [each for each in bpy.data.objects if each.type == "POINTCLOUD" and each in blocks]:
        for helper in filter(None, [migrations.probe_of(owner), *crowds.helpers(owner)]):
            _unlink(helper)
        if source := storage.source_of(owner):
            bpy.data.batch_remove([each for each in bpy.data.objects if each.data == source and each.is_editable])


def _unlink(helper: Object) -> None:
    for collection in helper.users_collection:
        if collection.is_editable:
            collection.objects.unlink(helper)


def register() -> None:
    bpy.app.handlers.blend_import_post.append(_on_import)


def unregister() -> None:
    bpy.app.handlers.blend_import_post.remove(_on_import)
