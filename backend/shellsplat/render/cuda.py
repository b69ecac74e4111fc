"""Rasterising on NVIDIA GPUs, through gsplat."""

from collections.abc import Sequence

import gsplat
import torch
from torch import Tensor

from shellsplat.render import cpu, resident
from shellsplat.render.camera import Camera
from shellsplat.render.frame import BLUR, Frame
from shellsplat.render.instances import Instances


def device_name() -> str:
    if not torch.cuda.is_available():
        raise RuntimeError("torch finds no NVIDIA GPU")
    return torch.cuda.get_device_name()


def draw(scene: Sequence[Instances], camera: Camera, antialiased: bool = True) -> Frame:
    if not any(len(each.rigged.gaussians) for each in scene):
        return cpu.draw([], camera)
    return Frame(*(image.cpu().numpy() for image in draw_on_device(scene, camera, antialiased)))


@torch.inference_mode()
def draw_on_device(scene: Sequence[Instances], camera: Camera, antialiased: bool) -> tuple[Tensor, Tensor]:
    """Straight RGBA and depth, left on the GPU."""
    columns = resident.posed(scene, "cuda")
    (fx, fy), (cx, cy) = camera.focal, camera.center
    colors, alphas, _ = gsplat.rasterization(
        *columns,
        viewmats=columns[0].new_tensor(camera.view[None]),
        Ks=columns[0].new_tensor([[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]]),
        width=camera.size[0],
        height=camera.size[1],
        near_plane=camera.near,
        far_plane=camera.far,
        eps2d=BLUR,
        packed=False,
        render_mode="RGB+D",
        rasterize_mode="antialiased" if antialiased else "classic",
        camera_model="ortho" if camera.orthographic else "pinhole",
    )
    straight = colors[0] / alphas[0].clamp(min=1e-12)
    return torch.cat([straight[..., :3].clamp(max=1), alphas[0]], dim=-1), straight[..., 3].contiguous()
