"""The default body in SMPL's form: bare, in the T-pose, with ten betas."""

from dataclasses import dataclass, replace

import numpy as np

from shellsplat.body.body import Body
from shellsplat.body.linear_model import LinearBodyModel, bare_body, origin_under
from shellsplat.body.proxy import Part
from shellsplat.body.rest import t_pose
from shellsplat.body.shape import ANCESTRIES, BETAS, BUILD, SLIDERS
from shellsplat.body.skinning import skin
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.gaussians import Gaussians
from shellsplat.loading import DEFAULT_MODEL
from shellsplat.wardrobe.body_file import read_body

_SAMPLES = 48


@dataclass(frozen=True, eq=False)
class OpenBody:
    bare: LinearBodyModel
    face_uvs: Array  # [F, 3, 2]

    @property
    def folded_uvs(self) -> Array:
        """Left and right share their texels, and rows ring the body. Little training then gives tidy clothes.

        The head and trunk fill the left of the maps. On the right, the arm lies above all that is below the waist.
        """
        proxy, joint = self.bare.default.proxy, self.bare.default.skeleton.joint
        x, y, z = np.moveaxis(proxy.template[proxy.faces], 2, 0)
        x, (shoulder, hip, neck) = np.abs(x), (joint(name) for name in ("left_shoulder", "left_hip", "neck"))
        waist = hip[2] + 0.07
        on_leg = z.mean(axis=1, keepdims=True) < waist
        on_arm = (x.mean(axis=1, keepdims=True) > shoulder[0] + 0.03) & (z.mean(axis=1, keepdims=True) > hip[2] + 0.3)
        aside = np.select([on_arm, on_leg], [z - shoulder[2], x - np.interp(z, (waist - 0.2, waist), (hip[0], 0))], x)
        around = np.arctan2(np.abs(aside), shoulder[1] - y) / np.pi
        along = [np.interp(x, (shoulder[0], x.max()), (1, 0.6)), np.interp(z, (0, waist), (0, 0.56))]
        v = np.select([on_arm, on_leg], along, np.interp(z, (waist, neck[2], z.max()), (0, 0.56, 1)))
        return np.stack([np.where(on_arm | on_leg, 1 - 0.4 * around, 0.56 * around), v], axis=-1).astype(np.float32)

    def betas(self, figure: Body) -> Array:
        """Those that come nearest to a figure of the default model."""
        directions = self.bare.directions.reshape(len(BETAS), -1)
        away = _t_posed(figure) - np.vstack(self.bare.points(np.zeros(0)))
        return directions @ away.ravel() / np.square(directions).sum(axis=1)


def open_body() -> OpenBody:
    """Its betas are the principal components of bodies drawn evenly from the sliders, scaled to unit variance."""
    (body, anchors), random = read_body(DEFAULT_MODEL / "body.safetensors"), np.random.RandomState(0)
    shapes = [
        {name: random.uniform(*SLIDERS[name][::2]) for name in ("sex", "age", *ANCESTRIES, *BUILD)}
        for _ in range(_SAMPLES)
    ]
    samples = np.array([_t_posed(body.shaped(shape)) for shape in shapes], float)
    mean = samples.mean(axis=0)
    away = (samples - mean).reshape(_SAMPLES, -1)
    mixes = np.linalg.eigh(away @ away.T)[1].T[::-1][: len(BETAS)]
    mixes *= np.sign(mixes[:, :1])  # the same on every machine
    directions = (mixes @ away / np.sqrt(_SAMPLES)).reshape(len(BETAS), -1, 3).astype(np.float32)

    full, skeleton = body.default.proxy, body.default.skeleton
    on_skin = full.parts == Part.SKIN  # which come first
    vertices, joints = np.split(mean.astype(np.float32), [on_skin.sum()])
    faces = on_skin[full.faces[:, 0]]
    figure = bare_body(vertices, full.faces[faces], full.skin_weights[on_skin], replace(skeleton, joints=joints))
    uvs = anchors.face_uvs[faces]
    return OpenBody(LinearBodyModel(figure, directions, origin_under(joints[0]), "default"), uvs / uvs.max())


def _t_posed(figure: Body) -> Array:
    """The skin's vertices, then the joints."""
    (skeleton, to_bind), on_skin = t_pose(figure.skeleton), figure.proxy.parts == Part.SKIN
    points = figure.proxy.vertices[on_skin]
    quats = np.tile(rotations.IDENTITY.astype("f"), (len(points), 1))
    bound = Gaussians(points, quats, points, points, points)
    return np.vstack([skin(bound, figure.proxy.skin_weights[on_skin], to_bind, undo=True).means, skeleton.joints])
