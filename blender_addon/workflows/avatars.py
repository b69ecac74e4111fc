"""Making, changing and storing avatars."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import preferences
from ..backend.process import call
from ..jobs import Steps, scratch
from ..scene import avatars, posing, storage
from ..scene.avatars import Response
from ..scene.modes import Handle


def requested(folder: Path, name: str, **arguments: Any) -> Steps[Response]:
    return Response(folder / "new", (yield call(name, output=folder / "new", **arguments)))


def _added(name: str, **arguments: Any) -> Steps[Any]:
    with scratch() as folder:
        response, stance = (yield from requested(folder, name, **arguments)), (yield call("pose", name="relaxed"))
        cloud = avatars.add(response)
    posing.set_pose(cloud.parent, response.description["joints"], stance)
    return cloud


def _changed(cloud: Any, name: str, source_key: str, **arguments: Any) -> Steps[Any]:
    handle = Handle(cloud)
    with scratch() as folder:
        arguments[source_key] = storage.write_source(cloud, folder / "old.npz")
        response = yield from requested(folder, name, model=preferences.model(), **arguments)
        avatars.update(handle.get(), response)
    return handle.get()


def generate(replacing: Any = None, **settings: Any) -> Steps[Any]:
    """`settings` are those of the backend's `Model.generate`. Returns the point cloud."""
    if replacing is None:
        return _added("generate", model=preferences.model(), **settings)
    return _changed(replacing, "generate", "base", **settings)


def edit(cloud: Any, **edits: Any) -> Steps[Any]:
    """`edits` are shape, wear, assets, remove and colors."""
    return _changed(cloud, "edit", "source", **edits)


def redress(pairs: Sequence[tuple[Any, Any]], region: str, selection_of: Any = None) -> Steps[None]:
    """Each pair is a wearer and its donor. All take what the donors wore at the start, so two pairs make a swap."""
    with scratch() as folder:
        involved = dict.fromkeys(cloud for pair in pairs for cloud in pair)
        files = {cloud: storage.write_source(cloud, folder / f"{index}.npz") for index, cloud in enumerate(involved)}
        orders, responses = [(Handle(wearer), files[wearer], files[donor]) for wearer, donor in pairs], []
        where: dict[str, Any] = {"region": region}
        if selection_of is not None:
            np.save(folder / "selection.npy", avatars.selected_points(selection_of))
            where |= {"selection": folder / "selection.npy", "selected_on": files[selection_of]}
        for done, (_, source, donor) in enumerate(orders):
            yield done / len(orders)
            responses.append(
                (yield from requested(folder / str(done), "redress", source=source, donor=donor, **where))
            )
        for wearer, response in zip([handle.get() for handle, _, _ in orders], responses):
            avatars.update(wearer, response)


def import_avatar(path: str) -> Steps[Any]:
    return _added("open_avatar", path=path)


def export_avatar(cloud: Any, path: str) -> Steps[None]:
    with scratch() as folder:
        yield call("save_avatar", source=storage.write_source(cloud, folder / "avatar.npz"), path=path)
