"""Making, changing and storing avatars."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from bpy.types import Object

from .. import preferences
from ..backend.process import call
from ..errors import Failure
from ..jobs import Steps, scratch
from ..scene import avatars, edits, imported, migrations, posing, storage
from ..scene.avatars import Response
from ..scene.modes import Handle


class _Target:
    """An avatar that a job will change."""

    def __init__(self, cloud: Object) -> None:
        avatars.check_editable(cloud)
        self._handle = Handle(cloud)
        self._fingerprint = edits.fingerprint(cloud)

    def get(self) -> Object:
        cloud = self._handle.get()
        if edits.fingerprint(cloud) != self._fingerprint:
            raise Failure(f"{cloud.name} was edited while the job ran, so it was left as it is; try again")
        return cloud


def _requested(stem: Path, name: str, /, **arguments: Any) -> Steps[Response]:
    return Response(stem, (yield call(name, output=stem, **arguments)))


def source(handle: Handle, stem: Path, for_export: bool = False) -> Steps[dict[str, Path | None]]:
    """An avatar as the backend takes it: the stored file, and what the artist has changed since."""
    file = storage.write_source(handle.get(), stem.with_suffix(".npz"))
    if migrations.is_old(handle.get()):
        unedited = yield from _requested(stem.with_suffix(".unedited"), "open_avatar", path=file)
        arrays = edits.gathered_from_old(handle.get(), for_export, unedited.description, unedited.drawn())
    else:
        arrays = edits.gathered(handle.get(), for_export)
    if not arrays:
        return {"file": file, "edits": None}
    np.savez(stem.with_suffix(".edits.npz"), **arrays)  # type: ignore[arg-type]
    return {"file": file, "edits": stem.with_suffix(".edits.npz")}


def added(name: str, /, **arguments: Any) -> Steps[Object]:
    """A new avatar, standing relaxed, from the backend's call of that name."""
    with scratch() as folder:
        response = yield from _requested(folder / "new", name, **arguments)
        stance = yield call("pose", name="relaxed")
        cloud = avatars.add(response)
    posing.set_pose(avatars.rig_of(cloud), response.description["joints"], stance)
    return cloud


def changed(cloud: Object, name: str, source_key: str = "source", /, **arguments: Any) -> Steps[Object]:
    """Sends an avatar to the backend's call of that name, and puts the answer in its place."""
    target = _Target(cloud)
    with scratch() as folder:
        arguments[source_key] = yield from source(Handle(cloud), folder / "old")
        response = yield from _requested(folder / "new", name, **arguments)
        cloud = target.get()
        avatars.update(cloud, response)
    return cloud


def generate(replacing: Object | None = None, **settings: Any) -> Steps[Object]:
    """`settings` are those of the backend's `Model.generate`. Returns the point cloud."""
    if replacing is None:
        return added("generate", model=preferences.model(), **settings)
    if imported.is_imported(replacing):
        raise Failure(f"{replacing.name} was imported, so no seed could bring it back; generate with Add New instead")
    return changed(replacing, "generate", "base", model=preferences.model(), **settings)


def edit(cloud: Object, **changes: Any) -> Steps[Object]:
    """`changes` are shape, wear, assets, remove and colors."""
    return changed(cloud, "edit", model=preferences.model(), **changes)


def redress(pairs: Sequence[tuple[Object, Object]], region: str, selection_of: Object | None = None) -> Steps[None]:
    """Each pair is a wearer and its donor. All take what the donors wore at the start, so two pairs make a swap."""
    targets = [_Target(wearer) for wearer, _ in pairs]
    involved = list(dict.fromkeys(cloud for pair in pairs for cloud in pair))
    orders = [(involved.index(wearer), involved.index(donor)) for wearer, donor in pairs]
    marked = None if selection_of is None else involved.index(selection_of)
    with scratch() as folder:
        where: dict[str, Any] = {"region": region}
        if selection_of is not None:
            where["selection"] = folder / "selection.npy"
            np.save(where["selection"], edits.selection(selection_of))
        sources = []
        for index, handle in enumerate(list(map(Handle, involved))):
            sources.append((yield from source(handle, folder / f"old{index}")))
        if marked is not None:
            where["selected_on"] = sources[marked]
        responses = []
        for done, (wearer, donor) in enumerate(orders):
            yield done / len(orders)
            request = _requested(
                folder / f"new{done}", "redress", source=sources[wearer], donor=sources[donor], **where
            )
            responses.append((yield from request))
        for cloud, response in zip([target.get() for target in targets], responses):
            avatars.update(cloud, response)


def import_avatar(path: str) -> Steps[Object]:
    return added("open_avatar", path=path)


def export_avatar(cloud: Object, path: str) -> Steps[None]:
    with scratch() as folder:
        stored = yield from source(Handle(cloud), folder / "avatar", for_export=True)
        yield call("save_avatar", source=stored, path=path)
