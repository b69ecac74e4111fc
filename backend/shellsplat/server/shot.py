"""A scene's camera, background and lights, as the add-on sends them."""

import msgspec
import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.colors import to_srgb
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.lighting import Lighting
from shellsplat.rendering.passes import RenderSettings

Pair = tuple[float, float]
Triple = tuple[float, float, float]
Row = tuple[float, float, float, float]


class ShotCamera(msgspec.Struct, forbid_unknown_fields=True):
    """The fields of `Camera`."""

    view: tuple[Row, Row, Row, Row]
    size: tuple[int, int]
    focal: Pair
    center: Pair
    orthographic: bool
    near: float
    far: float

    def to_camera(self) -> Camera:
        return Camera(np.array(self.view), self.size, self.focal, self.center, self.orthographic, self.near, self.far)


class ShotLights(msgspec.Struct, forbid_unknown_fields=True):
    ambient: Triple
    suns: list[Triple]  # directions towards them
    colors: list[Triple]  # their irradiance

    def __post_init__(self) -> None:
        if len(self.suns) != len(self.colors):
            raise ValueError("`suns` and `colors` differ in length")

    def to_lighting(self) -> Lighting:
        return Lighting(np.array(self.ambient), np.reshape(self.suns, (-1, 3)), np.reshape(self.colors, (-1, 3)))


class Shot(msgspec.Struct, forbid_unknown_fields=True):
    camera: ShotCamera
    background: Triple | None  # linear RGB; None for a transparent film
    lighting: ShotLights | None
    device: str

    @property
    def settings(self) -> RenderSettings:
        lighting = self.lighting.to_lighting() if self.lighting else None
        return RenderSettings(self.camera.to_camera(), lighting, self.device)

    @property
    def backdrop(self) -> Array | None:
        """The background in sRGB."""
        return None if self.background is None else to_srgb(np.array(self.background))
