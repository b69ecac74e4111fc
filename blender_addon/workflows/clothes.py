"""The artist's own clothes: garments from meshes, the library, and prints."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Object

from ..backend import catalog
from ..backend.process import call
from ..errors import Failure
from ..jobs import Steps, in_background, scratch
from ..scene import avatars, mesh_export, modes, originals, projectors, stance
from ..scene.modes import Handle
from .avatars import changed, source
from .people import hide_originals


def make_garment(cloud: Object, chosen: Sequence[Object], slot: str, name: str, replace: bool = False) -> Steps[None]:
    """From meshes that lie around the avatar as it stands. It is worn and kept in the library, and they are hidden."""
    avatars.check_editable(cloud)
    modes.leave_mode()
    present = stance.of(cloud)
    with scratch() as folder:
        path = folder / "garment.glb"
        meshes = mesh_export.write_glb(originals.among(chosen), np.linalg.pinv(present.to_world), path, False)
        if not meshes:
            raise Failure("Select the garment's meshes as well as the avatar")
        handles = list(map(Handle, meshes))
        request = {"slot": slot, "name": name or meshes[0].name, "replace": replace, "turns": present.turns}
        yield from changed(cloud, "make_garment", mesh=path, **request)
    hide_originals(handles)
    _list_library()


def keep_in_library(cloud: Object, slot: str, name: str, replace: bool = False) -> Steps[None]:
    with scratch() as folder:
        stored = yield from source(Handle(cloud), folder / "avatar")
        yield call("keep_in_library", source=stored, slot=slot, name=name, replace=replace)
    _list_library()


def remove_from_library(name: str) -> Steps[None]:
    yield call("remove_from_library", name=name)
    _list_library()


def _list_library() -> None:
    """As a job of its own, since what has been done can no longer be cancelled."""
    in_background(catalog.fetch_library(), "Reading the library").advance(0)


def print_image(cloud: Object, slot: str, image: str, **placing: Any) -> Steps[Object]:
    """`placing` is the side, width, offset and rotation of the backend's `print_image`."""
    return changed(cloud, "print_image", slot=slot, image=image, **placing)


def project_image(cloud: Object, slot: str, empty: Object) -> Steps[None]:
    """Prints what an image Empty shows on the avatar as it stands, and hides the Empty."""
    handle = Handle(empty)
    present = stance.of(cloud)
    projector = np.linalg.pinv(present.to_world) @ projectors.matrix(empty)
    with scratch() as folder:
        projectors.write_image(empty, folder / "print.png")
        request = {"slot": slot, "projector": projector.tolist(), "turns": present.turns}
        yield from changed(cloud, "project_image", image=folder / "print.png", **request)
    hide_originals([handle])


def remove_prints(cloud: Object, slot: str | None = None) -> Steps[Object]:
    return changed(cloud, "remove_prints", slot=slot)
