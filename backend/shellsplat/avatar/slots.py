"""What each slot of an avatar is, and the regions that group them."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from shellsplat.body.proxy import Part
from shellsplat.core.errors import ShellsplatError


class Material(Enum):
    """What a slot's pieces are made of, which decides how they are baked and dyed."""

    SKIN = auto()
    EYE = auto()
    HAIR = auto()
    FABRIC = auto()
    GLASS = auto()


class Seat(Enum):
    """Where on its part of the proxy mesh a slot's pieces are bound."""

    ANYWHERE = auto()
    HEAD = auto()  # only where the skin moves with the head
    CROWN = auto()  # only above the brows
    HIPS = auto()  # on the skirt instead, where the garment hangs across both legs
    FLOOR = auto()  # anywhere, with its sole brought to the floor


@dataclass(frozen=True)
class Slot:
    name: str
    material: Material
    part: Part  # of the proxy mesh, which its pieces are baked on
    regions: tuple[str, ...]
    required: bool = False  # every avatar has one, so that it is always clothed
    painted_on: str = ""  # the slot that it colours; as Gaussians, so thin a layer would flicker
    hides: tuple[str, ...] = ()  # slots that are inactive while it is worn
    casts_shadow: bool = True  # on the layers beneath it
    keeps_shape: bool = False  # whether what is under it gives way, instead of it being lifted
    changeover: float = 0.5  # how far into a blend of two seeds its item changes
    seat: Seat = Seat.ANYWHERE
    most_cells: float = math.inf  # beyond that much surface, a bake makes Gaussians larger instead of more

    @property
    def stiff(self) -> bool:
        """Whether its pieces stand off the body, so that they would crack if they leant with each body's normals."""
        return self.material is Material.FABRIC or self.part is Part.HAIR


# From the inside out. A Gaussian's layer label is its slot's place here, so files name slots instead.
_TABLE = (
    Slot("skin", Material.SKIN, Part.SKIN, ("body",), required=True, casts_shadow=False),
    Slot("eyes", Material.EYE, Part.EYES, ("body",), required=True, casts_shadow=False),
    Slot("brows", Material.HAIR, Part.SKIN, ("body",), painted_on="skin"),
    Slot("lashes", Material.HAIR, Part.SKIN, ("body",)),
    Slot("socks", Material.FABRIC, Part.CLOTH, ("shoes", "outfit"), keeps_shape=True, changeover=0.3),
    Slot(
        "shoes",
        Material.FABRIC,
        Part.CLOTH,
        ("shoes", "outfit"),
        required=True,
        keeps_shape=True,
        changeover=0.3,
        seat=Seat.FLOOR,
    ),
    Slot("bottom", Material.FABRIC, Part.CLOTH, ("lower", "outfit"), required=True, changeover=0.4, seat=Seat.HIPS),
    Slot("top", Material.FABRIC, Part.CLOTH, ("upper", "outfit"), required=True, changeover=0.6, seat=Seat.HIPS),
    Slot(
        "dress",
        Material.FABRIC,
        Part.CLOTH,
        ("upper", "outfit"),
        hides=("top", "bottom"),
        changeover=0.6,
        seat=Seat.HIPS,
        most_cells=66_000,
    ),
    Slot("coat", Material.FABRIC, Part.CLOTH, ("upper", "outfit"), changeover=0.6, seat=Seat.HIPS),
    Slot("beard", Material.HAIR, Part.SKIN, ("body", "head"), seat=Seat.HEAD),
    Slot("glasses", Material.GLASS, Part.HAIR, ("accessories", "head"), changeover=0.35),
    Slot("hair", Material.HAIR, Part.HAIR, ("hair", "head"), most_cells=34_000),
    Slot("hat", Material.FABRIC, Part.SKIN, ("accessories", "head"), seat=Seat.CROWN),
    Slot("prop", Material.FABRIC, Part.SKIN, ("accessories",), casts_shadow=False),
)
SLOT = {slot.name: slot for slot in _TABLE}
SLOTS = tuple(SLOT)
REGIONS = {
    region: tuple(slot.name for slot in _TABLE if region in slot.regions)
    for region in ("upper", "lower", "shoes", "hair", "accessories", "outfit", "head", "body")
}
BODY = REGIONS["body"]
CLOTHES = REGIONS["outfit"]
HAIRS = tuple(slot.name for slot in _TABLE if slot.material is Material.HAIR)
REQUIRED = tuple(slot.name for slot in _TABLE if slot.required)


def check_slot(slot: str) -> str:
    if slot not in SLOTS:
        raise ShellsplatError(f"there is no slot named {slot!r}; choose from {', '.join(SLOTS)}")
    return slot


def slots_of(region: str) -> tuple[str, ...]:
    """The slots of a region. A slot's own name stands for it alone, unless a region has that name."""
    if region in REGIONS:
        return REGIONS[region]
    if region not in SLOTS:
        names = dict.fromkeys([*REGIONS, *SLOTS])
        raise ShellsplatError(f"there is no region named {region!r}; choose from {', '.join(names)}")
    return (region,)
