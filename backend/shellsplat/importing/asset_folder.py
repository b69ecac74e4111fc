"""A folder of MakeHuman assets, read as a list of items to bake.

Slots and credits come from the folder's CREDITS.tsv, or else from its layout and the assets' own headers. Assets listed
in our data/wardrobe.csv also get a short name and notes on who wears them with what.
"""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from shellsplat.avatar.slots import REQUIRED, SLOT, SLOTS, Material
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import reading
from shellsplat.formats.makehuman import read_hidden_skin, read_text
from shellsplat.wardrobe.catalogue import Item

DATA = Path(__file__).parents[1] / "data"
_HEADER_LINE = re.compile(r"^#?[ \t]*+(author|license):?[ \t]++(.*\S)", re.MULTILINE | re.IGNORECASE)
_SLOT_NAMES = {slot: slot for slot in SLOTS} | {
    "skins": "skin", "eyebrows": "brows", "eyelashes": "lashes", "beards": "beard", "hats": "hat", "tops": "top",
    "bottoms": "bottom", "full": "dress", "dresses": "dress", "outer": "coat", "coats": "coat",
}  # fmt: skip


@dataclass(frozen=True)
class Source:
    item: Item
    path: Path  # a .mhclo, or a skin's .mhmat


def read_table(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with reading(path, "a table"), path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter, restval=""))


def asset_suffix(slot: str) -> str:
    """A skin is only a material."""
    return ".mhmat" if slot in SLOT and SLOT[slot].material is Material.SKIN else ".mhclo"


def header_credit(path: Path) -> dict[str, str]:
    """The credit that an asset states about itself."""
    with reading(path, "a MakeHuman asset"):
        stated = {key.lower(): value for key, value in _HEADER_LINE.findall(read_text(path))}
    return {"title": path.stem, "author": stated.get("author", ""), "licence": stated.get("license", ""), "source": ""}


def scan(folder: Path) -> list[Source]:
    """Every item in `folder`, in slot order."""
    if not folder.is_dir():
        raise ShellsplatError(f"there is no folder {folder}")
    table = folder / "CREDITS.tsv"
    listed = {row.get("asset"): row for row in read_table(table, "\t")} if table.exists() else {}
    notes = read_table(DATA / "wardrobe.csv")
    sources = []
    for path in sorted(folder.rglob("*")):
        row = listed.get(path.stem, {})
        words = [row.get("slot", ""), *(part.lower() for part in path.relative_to(folder).parts)]
        slot = next((_SLOT_NAMES[word] for word in words if word in _SLOT_NAMES), "")
        if path.suffix.lower() != asset_suffix(slot):
            continue
        if not slot:
            raise ShellsplatError(f"cannot tell where {path} is worn; put it in a folder named for its slot")
        credit = header_credit(path) | {key: row[key] for key in ("author", "licence") if key in row}
        credit["source"] = row.get("asset_page", "")
        known = [note for note in notes if note["asset"] == path.stem]
        items = [_noted(note, credit) for note in known if not note["left_out"]]
        if not known:
            items = [Item(path.stem, slot, credit, hidden_skin=read_hidden_skin(path))]
        sources += [Source(item, path) for item in items]

    names = [source.item.name for source in sources]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise ShellsplatError(f"{folder} has two assets named {min(repeated)}")
    if missing := [slot for slot in REQUIRED if all(source.item.slot != slot for source in sources)]:
        raise ShellsplatError(f"{folder} needs at least one asset for each of these slots: {', '.join(missing)}")
    return sorted(sources, key=lambda source: SLOTS.index(source.item.slot))


def _noted(note: dict[str, str], credit: dict[str, str]) -> Item:
    return Item(
        name=note["name"],
        slot=note["slot"],
        credit=credit,
        wearers=note["wearers"],
        climates=note["climates"],
        palette=note["palette"],
        frequency=float(note["frequency"]),
        tags=tuple(note["tags"].split()),
    )
