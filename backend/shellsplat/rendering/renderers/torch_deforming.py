"""`deform_reference` in torch. Gaussians are uploaded once, so a frame sends only the proxy mesh's vertices."""

from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.linalg import cross, vecdot
from torch.nn import functional

from shellsplat.avatar.deforming import LEAST_SIDE, LEAST_STRETCH, MOST_STRETCH, Binding
from shellsplat.avatar.dressing import Dressed
from shellsplat.body.mesh import smooth_normals
from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.rendering.renderers.torch_skinning import upload

_TINY = 1e-20

_deformers: WeakKeyDictionary[Dressed, "TorchDeformer"] = WeakKeyDictionary()


def posed(dressed: Dressed, pose: Pose, device: str) -> list[Tensor]:
    """Means, quaternions, scales, opacities and colours."""
    if dressed not in _deformers:
        proxy = dressed.proxy
        _deformers[dressed] = TorchDeformer(dressed.gaussians, dressed.binding, proxy.faces, proxy.vertices, device)
    return _deformers[dressed](dressed.vertices(pose))


class TorchDeformer:
    """Holds each Gaussian in the frame of its triangle, whose x is along the first edge and whose z is the normal."""

    def __init__(self, gaussians: Gaussians, binding: Binding, faces: Array, vertices: Array, device: str) -> None:
        corners = vertices.astype(float)[faces]
        edges = corners[:, 1:] - corners[:, :1]  # [F, 2, 3]
        x = normalized(edges[:, 0])
        z = normalized(np.cross(edges[:, 0], edges[:, 1]))
        y = np.cross(z, x)
        frames = np.stack([x, y, z], axis=2)
        sides = np.array([dot(edges[:, 0], x), dot(edges[:, 1], y)])
        inverse_lengths, inverse_altitudes = (sides.min(axis=0) > LEAST_SIDE) / sides.clip(LEAST_SIDE)
        slants = dot(edges[:, 1], x) * inverse_lengths
        x_of_edges = np.column_stack([inverse_lengths, np.zeros(len(faces))])
        y_of_edges = np.column_stack([-slants * inverse_altitudes, inverse_altitudes])

        triangles = binding.triangles
        rise = np.einsum("nc,ncd->nd", binding.heights, smooth_normals(vertices, faces)[faces[triangles]])
        positions = np.einsum("nd,nda->na", gaussians.means - rise - corners[triangles, 0], frames[triangles])
        quats = rotations.multiply(rotations.inverse(rotations.from_matrices(frames))[triangles], gaussians.quats)

        self._device = device
        self._faces = upload(faces, device)  # [F, 3]
        self._tangents = upload(np.stack([x_of_edges, y_of_edges], axis=1), device)  # [F, 2, 2] x and y from the edges
        self._triangles = upload(triangles, device)  # [N]
        self._positions = upload(positions, device)  # [N, 3] less their heights
        self._heights = upload(binding.heights, device)  # [N, 3]
        self._quat_matrices = upload(rotations.right_matrix(quats), device)  # [N, 4, 4]
        self._axes = upload(rotations.to_matrices(quats).mT, device)  # [N, axis, 3]
        self._scales = upload(gaussians.scales, device)
        self._opacities = upload(gaussians.opacities, device)
        self._colors = upload(gaussians.colors, device)

    def __call__(self, vertices: Array) -> list[Tensor]:
        """Means, quaternions, scales, opacities and colours, once the mesh has the vertices [V, 3]."""
        corners = upload(vertices, self._device)[self._faces]
        edges = corners[:, 1:] - corners[:, :1]
        z = _unit(cross(edges[:, 0], edges[:, 1]))
        x, y = _combined(self._tangents, edges[:, None]).unbind(dim=1)  # where the deformation takes the frame's axes
        polar_x = _unit(x + cross(y, z))
        frames = _quats_from_axes(polar_x, cross(z, polar_x), z)

        triangles = self._triangles
        gradients = torch.stack([x, y, z], dim=1)[triangles]  # [N, axis, 3]
        normals = self._smooth_normals(corners, z, len(vertices))[self._faces][triangles]
        means = corners[triangles, 0] + _combined(self._positions, gradients) + _combined(self._heights, normals)
        quats = _combined(frames[triangles], self._quat_matrices)
        stretch = _combined(self._axes, gradients[:, None]).norm(dim=-1).clamp(LEAST_STRETCH, MOST_STRETCH)
        return [means, quats, self._scales * stretch, self._opacities, self._colors]

    def _smooth_normals(self, corners: Tensor, face_normals: Tensor, vertex_count: int) -> Tensor:
        """[V, 3] weighted by the faces' angles."""
        to_next = _unit(corners.roll(-1, dims=1) - corners)
        angles = vecdot(to_next, -to_next.roll(1, dims=1)).clamp(-1, 1).acos()
        weighted = (angles[..., None] * face_normals[:, None]).flatten(0, 1)
        return _unit(corners.new_zeros(vertex_count, 3).index_add_(0, self._faces.flatten(), weighted))


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1, eps=_TINY)


def _combined(weights: Tensor, rows: Tensor) -> Tensor:
    """The sum of rows [..., K, D] by weights [..., K]. GPUs are slow at batches of so small a matrix product."""
    return (weights[..., None] * rows).sum(dim=-2)


def _quats_from_axes(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    """[F, 4] from orthonormal axes [F, 3]. Each row below is the quaternion times four times one of its parts."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = (axis.unbind(dim=1) for axis in (x, y, z))
    entries = [
        *(1 + xx + yy + zz, yz - zy, zx - xz, xy - yx),
        *(yz - zy, 1 + xx - yy - zz, xy + yx, zx + xz),
        *(zx - xz, xy + yx, 1 - xx + yy - zz, yz + zy),
        *(xy - yx, zx + xz, yz + zy, 1 - xx - yy + zz),
    ]
    rows = torch.stack(entries, dim=1).view(-1, 4, 4)
    largest = rows.diagonal(dim1=1, dim2=2).argmax(dim=1)
    return _unit(rows.take_along_dim(largest[:, None, None], dim=1)[:, 0])
