"""`shellsplat bake`: from a folder of MakeHuman assets to the shell maps that the generator is taught."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.body.body import BodyModel
from shellsplat.body.build import anny as anny_body
from shellsplat.body.build.proxy_parts import build_body
from shellsplat.body.validation import read_table
from shellsplat.core.archives import open_archive, write_archive
from shellsplat.core.arrays import check_indices
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading, write_bytes, writing
from shellsplat.formats.makehuman import read_texture
from shellsplat.importing import preparation as tailoring
from shellsplat.importing.anchor_spreading import spread_columns
from shellsplat.importing.asset_folder import Source, scan
from shellsplat.importing.baker import Baker
from shellsplat.wardrobe.body_file import read_body, write_body
from shellsplat.wardrobe.model_description import read_items


class Bake:
    """A finished bake folder."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        with reading(self.folder / "bake.json", "a bake"):
            index = json.loads((self.folder / "bake.json").read_bytes())
            self.items = read_items(entry["item"] for entry in index)
            self._files = {entry["item"]["name"]: str(entry["file"]) for entry in index}
        self.body, self.anchors = read_body(self.folder / "body.safetensors")

    def gaussians(self, name: str) -> BoundGaussians:
        if name not in self._files:
            raise ShellsplatError(f"the bake in {self.folder} has no {name}")
        path = self.folder / "items" / self._files[name]
        with open_archive(path, "a baked item") as arrays:
            gaussians = read_table(BoundGaussians, arrays)
            check_indices("triangles", gaussians.triangles, len(self.body.default.proxy.faces))
            check_indices("anchors", gaussians.anchors, len(self.anchors.heights) * len(self.anchors.triangles))
            return gaussians

    def generate(self, mix: Mapping[str, float]) -> BoundGaussians:
        """What a perfect generator would make of `mix`."""
        parts = [self.gaussians(name) for name in mix]
        return replace(
            parts[0], colors=np.tensordot(np.array(list(mix.values()), "f"), [part.colors for part in parts], 1)
        )


def bake(wardrobe: PathLike, output: PathLike, body: PathLike | None = None) -> Bake:
    """Items that are already baked are kept, so an interrupted bake goes on where it stopped.

    `body` is a model folder whose body and anchors to reuse, which makes the two models' garments interchangeable.
    """
    sources, folder = scan(Path(wardrobe)), Path(output)
    body_file = folder / "body.safetensors"
    if body is not None:
        with reading(body, "a model"), writing(body_file) as partial:
            partial.write_bytes((Path(body) / body_file.name).read_bytes())
    elif not body_file.exists():
        derived, face_uvs = build_body(anny_body.derive())
        write_body(body_file, derived, spread_columns(derived.default, face_uvs))
    loaded, anchors = read_body(body_file)
    baker, index = Baker(loaded, anchors), []
    for source in tqdm(sources, "Baking", unit="item"):
        path = folder / "items" / f"{source.item.name}.{_stamp(source, body_file)}.npz"
        if not path.exists():
            baked = bake_asset(source.path, source.item.slot, baker, loaded, "half" in source.item.tags)
            write_archive(path, baked.columns())
        index.append({"item": asdict(source.item), "file": path.name})
    write_bytes(folder / "bake.json", json.dumps(index, indent=1).encode())
    return Bake(folder)


def _stamp(source: Source, body_file: Path) -> str:
    """Changes when anything that an item is baked from does."""
    digest = hashlib.sha256(f"{source.item.slot} {'half' in source.item.tags}".encode())
    for path in (body_file, *sorted(source.path.parent.iterdir())):
        digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()[:10]


def bake_asset(path: Path, slot: str, baker: Baker, body: BodyModel, half: bool = False) -> BoundGaussians:
    if slot == "skin":
        return tailoring.made_modest(baker.bake_skin(read_texture(path)), body.default)
    mesh, texture = tailoring.fitted(path, slot, body, half)
    try:
        return baker.bake(mesh, texture, slot)
    except ShellsplatError as error:
        raise ShellsplatError(f"cannot bake {path}: {error}") from error
