"""One thing that an avatar wears or is made of."""

from dataclasses import dataclass
from typing import Any

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.dye import Dye, dyed, main_color, parse_color
from shellsplat.avatar.slots import check_slot
from shellsplat.body.proxy import ProxyMesh
from shellsplat.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Piece:
    """A garment, hairstyle, skin or pair of eyes. It is whole whatever covers it, and fits any body."""

    slot: str
    name: str
    gaussians: BoundGaussians
    proxy: str  # the fingerprint of the scaffold that it is anchored on
    columns: int  # how many anchors each shell of its model has
    credits: tuple[dict[str, Any], ...] = ()  # title, author, licence and source of each asset behind it
    dye: Dye | None = None

    def __post_init__(self) -> None:
        check_slot(self.slot)

    @property
    def main_color(self) -> Array:
        return parse_color(self.dye.color) if self.dye else main_color(self.gaussians.colors)

    def colors(self, proxy: ProxyMesh) -> Array:
        """Dyed and unlit."""
        own = self.gaussians
        if self.dye is None:
            return own.colors
        return dyed(own.colors, self.slot, self.dye, proxy.at(proxy.template, own.triangles, own.barys))
