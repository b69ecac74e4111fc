"""Rasterising on NVIDIA GPUs, through gsplat."""

import gsplat
import torch
from torch import Tensor

from shellsplat.gaussians import Gaussians
from shellsplat.render.camera import Camera
from shellsplat.render.frame import BLUR, Frame


def device_name() -> str:
    if not torch.cuda.is_available():
        raise RuntimeError("torch finds no NVIDIA GPU")
    return torch.cuda.get_device_name()


def rasterize(gaussians: Gaussians, camera: Camera, antialiased: bool = True) -> Frame:
    columns = [torch.tensor(column, dtype=torch.float32, device="cuda") for column in gaussians.columns().values()]
    pixels = draw(columns, camera, antialiased).cpu().numpy()
    return Frame(pixels[..., :4].copy(), pixels[..., 4].copy())


@torch.inference_mode()
def draw(columns: list[Tensor], camera: Camera, antialiased: bool) -> Tensor:
    """[height, width, 5]: straight RGBA and depth, from the columns of `Gaussians` on the GPU."""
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
    return torch.cat([straight[..., :3].clamp(max=1), alphas[0], straight[..., 3:]], dim=-1)
