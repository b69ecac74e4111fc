"""`shellsplat bake`: from a folder of MakeHuman assets to a folder of their Gaussians."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from tqdm import tqdm

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.body.build.proxy_parts import build_body
from shellsplat.core.archives import open_archive, write_archive
from shellsplat.core.attributes import attribute
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, read_json, reading
from shellsplat.core.validation import check_array
from shellsplat.core.writing import write_bytes
from shellsplat.formats.makehuman import linked_files
from shellsplat.importing import anny
from shellsplat.importing.asset_folder import Source, scan
from shellsplat.importing.baker import Baker
from shellsplat.importing.preparation import retouches
from shellsplat.importing.sites import spread_sites
from shellsplat.wardrobe.body_file import read_body, write_body
from shellsplat.wardrobe.catalogue import Item, catalogue
from shellsplat.wardrobe.model import WardrobeModel
from shellsplat.wardrobe.model_description import BODY_FILE, DESCRIPTION_FILE

INDEX_FILE = "bake.json"
_REVISION = 2  # of the baker; raise it when results change, so that finished items are baked again
_STAMP_DIGITS = 10
# An item's columns, and their names in its file.
_COLUMNS = {
    "offsets": "offsets", "quats": "quats", "scales": "scales", "opacities": "opacities",
    "albedo": "colors", "occlusion": "shades",
}  # fmt: skip


class _Entry(msgspec.Struct):
    item: Item
    file: str


class Bake:
    """A finished bake folder. It is a `Wardrobe` that loses nothing to a codec."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        with reading(self.folder / INDEX_FILE, "a bake"):
            index = read_json(self.folder / INDEX_FILE, list[_Entry])
            self.items = catalogue(entry.item for entry in index)
        self._files = {entry.item.name: entry.file for entry in index}
        self.body, self.anchors = read_body(self.folder / BODY_FILE)

    def model(self, name: str = "bake") -> WardrobeModel:
        return WardrobeModel(self.body, self, name, self.folder / BODY_FILE)

    def gaussians(self, mix: Mapping[str, float]) -> BoundGaussians:
        parts = [self._read(name) for name in mix]
        if len({len(part) for part in parts}) > 1:
            raise ShellsplatError(f"{' and '.join(mix)} in {self.folder} differ in more than colour")
        weights = np.array(list(mix.values()), np.float32)
        return replace(parts[0], albedo=np.tensordot(weights, [part.albedo for part in parts], 1))

    def _read(self, name: str) -> BoundGaussians:
        if name not in self._files:
            raise ShellsplatError(f"the bake in {self.folder} has no {name}")
        with open_archive(self.folder / "items" / self._files[name], "a baked item") as arrays:
            numbers = arrays["anchors"]
            check_array("anchors", numbers, max(numbers.size, 1))
            columns = {column: arrays[key].astype(np.float32) for column, key in _COLUMNS.items()}
            for column, values in columns.items():
                check_array(column, values, *attribute(column).shape(len(numbers)))
            if columns["scales"].min() <= 0:
                raise ValueError("its scales are not all positive")
            return BoundGaussians.from_columns(self.anchors.binding(numbers) | columns)


def bake(wardrobe: PathLike, output: PathLike, body: PathLike | None = None) -> Bake:
    """Items that are already baked are kept, so an interrupted bake goes on where it stopped.

    `body` is a model folder whose body and anchors to reuse, which makes the two models' garments interchangeable.
    """
    folder = Path(output)
    if (folder / DESCRIPTION_FILE).exists():
        raise ShellsplatError(f"{folder} holds a model; choose another folder")
    if (folder / INDEX_FILE).exists():
        with reading(folder / INDEX_FILE, "a bake, so it will not be replaced"):
            read_json(folder / INDEX_FILE, list[_Entry])
    body_file = folder / BODY_FILE
    if body_file.exists():
        read_body(body_file)  # which refuses a file of another kind
    sources = scan(Path(wardrobe))
    if body is not None:
        with reading(body, "a model"):
            content = (Path(body) / BODY_FILE).read_bytes()
        write_bytes(body_file, content)
    elif not body_file.exists():
        derived, face_uvs = build_body(anny.derive())
        write_body(body_file, derived, spread_sites(derived.default, face_uvs))
    baker = Baker(*read_body(body_file))
    index = []
    for source in tqdm(sources, "Baking", unit="item"):
        item = source.item
        path = folder / "items" / f"{item.name}.{_stamp(source, body_file)}.npz"
        if not path.exists():
            write_item(path, baker.bake_asset(source.path, item.slot, item.tags))
        index.append(_Entry(item, path.name))
    write_bytes(folder / INDEX_FILE, msgspec.json.format(msgspec.json.encode(index), indent=1))
    return Bake(folder)


def write_item(path: Path, gaussians: BoundGaussians) -> None:
    columns = gaussians.columns()
    write_archive(path, {"anchors": columns["anchors"]} | {key: columns[name] for name, key in _COLUMNS.items()})


def _stamp(source: Source, body_file: Path) -> str:
    """Changes when anything that an item is baked from does."""
    digest = hashlib.sha256(f"{_REVISION} {source.item.slot} {source.item.tags}".encode())
    for retouch in retouches(source.path):
        digest.update(repr(retouch).encode())
    elsewhere = [file for file in linked_files(source.path) if file.resolve().parent != source.path.resolve().parent]
    for path in (body_file, *sorted(source.path.parent.iterdir()), *elsewhere):
        digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()[:_STAMP_DIGITS]
