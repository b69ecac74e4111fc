"""One thing that an avatar wears or is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.dye import Dye, dyed, main_color, parse_color
from shellsplat.avatar.placement import place_on
from shellsplat.avatar.slots import check_slot
from shellsplat.body.proxy import Layout, ProxyMesh, VertexRanges, renumbered_faces
from shellsplat.core.arrays import Array, read_only
from shellsplat.core.attributes import attribute
from shellsplat.core.errors import ShellsplatError


@dataclass(frozen=True, eq=False)
class Piece:
    """A garment, hairstyle, skin or pair of eyes. It fits any body, and stays whole however it is cut or covered."""

    slot: str
    name: str
    gaussians: BoundGaussians = field(repr=False)
    parts: Layout = field(repr=False)  # of the proxy mesh whose triangles it names
    credits: tuple[dict[str, Any], ...] = ()  # title, author, licence and source of each asset behind it
    dye: Dye | None = None
    clothed: bool = False  # whether it is a skin with clothes of its own, as a GSM model's and a fit's are
    inactive: bool = False  # whether a dress stands in for it
    overrides: Mapping[str, Array] = field(default_factory=dict)  # cuts and the artist's edits, for each Gaussian
    hidden_skin: VertexRanges = ()  # that its author hides under it, beyond what layering finds

    def __post_init__(self) -> None:
        check_slot(self.slot)
        overrides = {name: read_only(np.asarray(each, attribute(name).dtype)) for name, each in self.overrides.items()}
        object.__setattr__(self, "overrides", overrides)

    @property
    def main_color(self) -> Array:
        return parse_color(self.dye.color) if self.dye else main_color(self._own_albedo)

    @property
    def present(self) -> Array:
        """[N] whether each Gaussian is neither cut away, nor deleted, nor replaced by a print's finer ones."""
        return (self.override("cut") | self.override("deleted") | self.override("replaced_by_print")) == 0

    @property
    def _own_albedo(self) -> Array:
        """Without the Gaussians that prints added, which would outvote the rest."""
        added = self.overrides.get("added_by_print")
        return self.gaussians.albedo if added is None else self.gaussians.albedo[added == 0]

    def override(self, name: str) -> Array:
        """Its values, or those that change nothing."""
        return self.overrides[name] if name in self.overrides else attribute(name).filled(len(self.gaussians))

    def sites(self, proxy: ProxyMesh) -> Array:
        """[N, 3] the points of the default body that its Gaussians stand over."""
        return proxy.at(proxy.template, self.gaussians.triangles, self.gaussians.barys)

    def albedo(self, proxy: ProxyMesh) -> Array:
        """[N, 3] dyed, printed and unlit."""
        albedo = self.gaussians.albedo
        if self.dye is not None:
            albedo = dyed(albedo, self.slot, self.dye, self._pattern_points(proxy), self._own_albedo)
        ink = self.overrides.get("ink")
        return albedo if ink is None else ink[:, :3] + (1 - ink[:, 3:]) * albedo

    def _pattern_points(self, proxy: ProxyMesh) -> Array:
        """A cape hangs far beyond the places that it is bound to, so its pattern goes by where it is itself."""
        if "draped" in self.gaussians.attributes:
            return place_on(self.gaussians, proxy, proxy.template, proxy.template_normals).means
        return self.sites(proxy)

    def on(self, proxy: ProxyMesh) -> "Piece":
        """With its triangles numbered as that proxy mesh numbers them."""
        if self.parts == proxy.parts:
            return self
        triangles = renumbered_faces(self.parts, proxy.parts)[self.gaussians.triangles]
        if (triangles < 0).any():
            raise ShellsplatError(
                f"{self.name} and this avatar come from models with different bodies, so it does not fit"
            )
        return replace(self, gaussians=replace(self.gaussians, triangles=triangles), parts=proxy.parts)
