"""Pictures of avatars."""

from collections.abc import Iterator, Sequence

from shellsplat.avatar.avatar import Avatar
from shellsplat.body.pose import Pose
from shellsplat.core.arrays import Array
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.devices import choose
from shellsplat.rendering.frame import Frame
from shellsplat.rendering.framing import frame_figure


def render_frames(
    avatar: Avatar,
    poses: Sequence[Pose | None],
    size: tuple[int, int] = (512, 512),
    *,
    camera: Camera | None = None,
    view: str | float = "front",
    portrait: bool = False,
    device: str = "auto",
) -> Iterator[Frame]:
    """Colour, alpha and depth for each pose, with a framing that holds steady through them all."""
    renderer = choose(device)
    given = [pose or Pose() for pose in poses]
    cameras = [camera] * len(poses) if camera else frame_figure(avatar.skeleton, given, size, view, portrait)
    for pose, viewpoint in zip(given, cameras):
        yield renderer.draw_avatar(avatar.dressed, pose, viewpoint, avatar.antialiased)


def render(
    avatar: Avatar,
    pose: Pose | None = None,
    size: tuple[int, int] = (512, 512),
    *,
    camera: Camera | None = None,
    view: str | float = "front",
    portrait: bool = False,
    device: str = "auto",
) -> Array:
    """[height, width, RGBA] floats: sRGB with straight alpha. A `camera` overrides `size`, `view` and `portrait`."""
    return next(render_frames(avatar, [pose], size, camera=camera, view=view, portrait=portrait, device=device)).rgba
