"""Importing a person, and correcting the result."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from bpy.types import Object

from ..errors import Failure
from ..jobs import Steps, scratch
from ..scene import avatars, current, edits, foreign_files, foreign_splats, imported, mesh_export, modes, originals
from ..scene.modes import Handle
from .avatars import added, changed


def from_file(path: str, height: float | None = None) -> Steps[Object]:
    """A new avatar at the 3D cursor. Returns its point cloud."""
    with scratch() as folder:
        request: dict[str, Any] = {"path": path}
        if Path(path).suffix.lower() in foreign_files.SUFFIXES:
            modes.leave_mode()
            with foreign_files.opened(Path(path)) as (parts, notes):
                request = _handed_over(parts, Path(path).stem, folder)
                request["notes"] += notes
        cloud = yield from added("import_person", height=height, **request)
    imported.take_name(cloud)
    return cloud


def from_objects(chosen: Sequence[Object], height: float | None = None) -> Steps[Object]:
    """A new avatar in the place of meshes or splats, which are hidden. Returns its point cloud."""
    modes.leave_mode()
    parts = originals.among(chosen)
    if not parts:
        raise Failure("Select the meshes or splats of a person who is not an avatar yet")
    handles = list(map(Handle, parts))
    with scratch() as folder:
        request = _handed_over(parts, originals.name_of(parts), folder)
        cloud = yield from added("import_person", height=height, **request)
    imported.take_name(cloud)
    imported.take_place(cloud)
    hide_originals(handles)
    return cloud


def hide_originals(handles: Sequence[Handle]) -> None:
    """Those that were not deleted while the job ran."""
    parts = []
    for handle in handles:
        with suppress(Failure):
            parts.append(handle.get())
    originals.hide(parts)


def _handed_over(parts: Sequence[Object], name: str, folder: Path) -> dict[str, Any]:
    """Writes them in metres, and returns the arguments of the backend's `import_person`."""
    to_metres = np.diag([*[1 / current.metre()] * 3, 1])
    splats = list(filter(foreign_splats.holds_splats, parts))
    others = [part for part in parts if part not in splats]
    meshes = mesh_export.write_glb(others, to_metres, folder / "person.glb", with_armatures=True) if others else []
    if not splats and not meshes:
        raise Failure(f"{name} has neither faces nor splats")
    if splats:
        foreign_splats.write(splats, to_metres, folder / "splats.npz")
    return {
        "name": name,
        "path": folder / "person.glb" if meshes else None,
        "splats": folder / "splats.npz" if splats else None,
        "notes": [
            f"Left out {part.name}, which has neither faces nor splats." for part in others if part not in meshes
        ],
    }


def reassign(cloud: Object, slot: str) -> Steps[Object]:
    """Moves the points that are selected in Edit Mode to a slot."""
    imported.record(cloud)
    with scratch() as folder:
        np.save(folder / "selection.npy", edits.selection(cloud))
        return (yield from changed(cloud, "reassign", selection=folder / "selection.npy", slot=slot))


def refit_joints(cloud: Object) -> Steps[Object]:
    """Ends in Object Mode, since an undo step of the armature's Edit Mode would hold the bones alone."""
    cloud = yield from changed(cloud, "refit_joints")
    if modes.leave_mode() == "EDIT":
        avatars.rig_of(cloud).show_in_front = False
    return cloud


def place_prop(cloud: Object, name: str, bone: str | None) -> Steps[Object]:
    """Without a bone, it is dropped."""
    return changed(cloud, "place_prop", name=name, bone=bone)
