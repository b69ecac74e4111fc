"""The default body in SMPL's form, with ten betas. It needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from shellsplat.body.body import Body, BodyModel
from shellsplat.body.linear_model import LinearBodyModel, origin_under, t_posed_body
from shellsplat.body.proxy import Part, ProxyMesh
from shellsplat.body.shape import ANCESTRIES, BETAS, BUILD, SLIDERS, coefficients
from shellsplat.body.skinning import blended_quats
from shellsplat.core.arrays import Array
from shellsplat.wardrobe.body_file import read_body

_BODY_FILE = Path(__file__).parents[1] / "data" / "default" / "body.safetensors"
_SAMPLED_SLIDERS = ("sex", "age", *ANCESTRIES, *BUILD)
_SAMPLES = 48
_SAME_VERTEX = 1e-4  # metres
_VERTEX_STRIDE = 8  # of the skin's vertices, when sliders are fitted to them
_SLIDER_PRIOR = 0.005  # metres of error that a whole unit of a slider costs, which settles those that change little

# For folded UVs: heights and widths in metres, then shares of the map's side.
_WAIST_ABOVE_HIP = 0.07
_ARM_BEYOND_SHOULDER = 0.03
_ARM_ABOVE_HIP = 0.3
_SEAT_HEIGHT = 0.2  # over which the legs' axes meet at the waist
_TRUNK_SHARE = 0.56
_LIMB_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class DefaultBody:
    linear: LinearBodyModel  # the skin alone, in the T-pose: what a GSM model is trained on
    whole: LinearBodyModel  # the whole proxy mesh in the bind pose, with the same betas. The skin comes first in it.
    body_model: BodyModel
    face_uvs: Array  # [F, 3, 2] of the skin

    @property
    def folded_uvs(self) -> Array:
        """Left and right share their texels, and rows ring the body. Little training then gives tidy clothes.

        The head and trunk fill the left of the maps. On the right, the arm lies above all that is below the waist.
        """
        body = self.linear.default
        shoulder = body.skeleton.joint("left_shoulder")
        hip = body.skeleton.joint("left_hip")
        neck = body.skeleton.joint("neck")
        waist = hip[2] + _WAIST_ABOVE_HIP
        x, y, z = np.moveaxis(body.proxy.template[body.proxy.faces], 2, 0)
        x = np.abs(x)
        heights = z.mean(axis=1, keepdims=True)
        on_leg = heights < waist
        on_arm = x.mean(axis=1, keepdims=True) > shoulder[0] + _ARM_BEYOND_SHOULDER
        on_arm &= heights > hip[2] + _ARM_ABOVE_HIP
        leg_axis = np.interp(z, (waist - _SEAT_HEIGHT, waist), (hip[0], 0))
        aside = np.select([on_arm, on_leg], [z - shoulder[2], x - leg_axis], x)
        around = np.arctan2(np.abs(aside), shoulder[1] - y) / np.pi
        along_arm = np.interp(x, (shoulder[0], x.max()), (1, 1 - _LIMB_SHARE))
        along_leg = np.interp(z, (0, waist), (0, _TRUNK_SHARE))
        along_trunk = np.interp(z, (waist, neck[2], z.max()), (0, _TRUNK_SHARE, 1))
        u = np.where(on_arm | on_leg, 1 - _LIMB_SHARE * around, _TRUNK_SHARE * around)
        v = np.select([on_arm, on_leg], [along_arm, along_leg], along_trunk)
        return np.stack([u, v], axis=-1).astype(np.float32)

    def skin_shell(self, proxy: ProxyMesh) -> slice | None:
        """The vertices that are this body's skin, if a proxy mesh is shells raised from it."""
        skin = self.linear.default.proxy
        count = len(skin.template)
        if len(proxy.template) % count or not np.array_equal(proxy.faces[: len(skin.faces)], skin.faces):
            return None
        first = len(proxy.template) // count // 2 * count
        shell = slice(first, first + count)
        return shell if np.abs(proxy.template[shell] - skin.template).max() < _SAME_VERTEX else None

    def to_bind(self, triangles: Array, barys: Array) -> Array:
        """[N, 4] how points of the skin turn between the T-pose and the bind pose, on the mean body."""
        mean = self.whole.default
        return blended_quats(mean.proxy.skin_weights_at(triangles, barys), mean.rest.to_bind)

    def betas(self, body: Body) -> Array:
        """Those that come nearest to a body on the default proxy mesh."""
        directions = self.linear.directions.reshape(len(BETAS), -1)
        mean = np.vstack([self.linear.default.proxy.template, self.linear.default.skeleton.joints])
        return directions @ (_t_posed_points(body) - mean).ravel() / np.square(directions).sum(axis=1)

    def shaped(self, betas: Mapping[str, float]) -> Body:
        """On the default proxy mesh. Its shape also has the nearest sliders, so that the wardrobe can reshape it."""
        body = self.whole.shaped(betas)
        proxy = replace(self.body_model.default.proxy, vertices=body.proxy.vertices)
        return replace(body, shape=body.shape | self._nearest_sliders(proxy), proxy=proxy)

    def _nearest_sliders(self, proxy: ProxyMesh) -> dict[str, float]:
        from scipy.optimize import least_squares  # slow to import

        names = self.body_model.direction_names
        orthonormal, triangular = self._direction_basis
        target = self._skin_sample(proxy.vertices - proxy.template) @ orthonormal + triangular @ coefficients({}, names)
        least, defaults, greatest = np.array([SLIDERS[name] for name in _SAMPLED_SLIDERS]).T

        def errors(values: Array) -> Array:
            mix = coefficients(dict(zip(_SAMPLED_SLIDERS, values)), names)
            return np.append(triangular @ mix - target, _SLIDER_PRIOR * (values - defaults))

        # Each slider starts from 1 to 2, where SciPy's relative steps are large enough for float32 coefficients.
        span = greatest - least
        start = np.full(len(span), 1.55)
        result = least_squares(
            lambda shares: errors(least + (shares - 1) * span), start, bounds=(1, 2), diff_step=1e-3, ftol=1e-3
        )
        return dict(zip(_SAMPLED_SLIDERS, (least + (result.x - 1) * span).round(3).tolist()))

    @cached_property
    def _direction_basis(self) -> tuple[Array, Array]:
        """The QR decomposition of the sliders' shape directions."""
        return np.linalg.qr(np.array([self._skin_sample(moves) for moves in self.body_model.directions], float).T)

    def _skin_sample(self, moves: Array) -> Array:
        """Some of the skin's moves, flat, and without the translation that stands a body on the floor."""
        sample = moves[: len(self.linear.default.proxy.template) : _VERTEX_STRIDE]
        return (sample - sample.mean(axis=0)).ravel()


@cache
def default_body() -> DefaultBody:
    """Its betas are the principal components of bodies drawn evenly from the sliders, scaled to unit variance."""
    body_model, anchors = read_body(_BODY_FILE)
    random = np.random.RandomState(0)
    shapes = [{name: random.uniform(*SLIDERS[name][::2]) for name in _SAMPLED_SLIDERS} for _ in range(_SAMPLES)]
    bodies = [body_model.shaped(shape) for shape in shapes]
    t_posed = np.array([_t_posed_points(body) for body in bodies], float)
    deviations = (t_posed - t_posed.mean(axis=0)).reshape(_SAMPLES, -1)
    mixes = np.linalg.eigh(deviations @ deviations.T)[1].T[::-1][: len(BETAS)]
    mixes *= np.sign(mixes[:, :1]) / np.sqrt(_SAMPLES)  # the same signs on every machine

    proxy = body_model.default.proxy
    skeleton = body_model.default.skeleton
    skin_faces = proxy.faces_in(Part.SKIN)
    skin_weights = proxy.skin_weights[proxy.vertices_in(Part.SKIN)]
    vertices, joints, directions = _mean_and_directions(t_posed, mixes, len(skin_weights))
    skin = t_posed_body(vertices, proxy.faces[skin_faces], skin_weights, replace(skeleton, joints=joints))
    linear = LinearBodyModel(skin, directions, origin_under(joints[0]), "default")

    in_bind_pose = np.array([np.vstack([body.proxy.vertices, body.skeleton.joints]) for body in bodies], float)
    vertices, joints, directions = _mean_and_directions(in_bind_pose, mixes, len(proxy.template))
    mean_proxy = replace(proxy, template=vertices, vertices=vertices)
    mean = replace(body_model.default, proxy=mean_proxy, skeleton=replace(skeleton, joints=joints))
    uvs = anchors.face_uvs[skin_faces]
    return DefaultBody(linear, replace(linear, default=mean, directions=directions), body_model, uvs / uvs.max())


def _mean_and_directions(samples: Array, mixes: Array, vertex_count: int) -> tuple[Array, Array, Array]:
    """Mean vertices, mean joints and shape directions, from samples [S, V + J, 3] and their mixes [betas, S]."""
    mean = samples.mean(axis=0)
    vertices, joints = np.split(mean.astype(np.float32), [vertex_count])
    return vertices, joints, np.tensordot(mixes, samples - mean, 1).astype(np.float32)


def _t_posed_points(body: Body) -> Array:
    """The skin's vertices, then the joints."""
    return np.vstack([body.rest.vertices[body.proxy.vertices_in(Part.SKIN)], body.rest.skeleton.joints])
