"""Reads the scene of a glTF, GLB or VRM file, posed as the file shows it."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from shellsplat.body.skinning import SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, check_indices, normalized
from shellsplat.core.colors import to_srgb
from shellsplat.core.files import Entries
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.harmonics import COUNTS
from shellsplat.formats import gltf_schema as schema
from shellsplat.formats.gltf_file import GltfFile
from shellsplat.formats.gltf_materials import read_material
from shellsplat.formats.gltf_metadata import faces_backwards, file_credits, humanoid_nodes
from shellsplat.formats.gltf_schema import TRIANGLES, item
from shellsplat.formats.splat_reading import Batch, batch_rows, check_gaussian_count, gathered
from shellsplat.formats.splats import from_harmonics
from shellsplat.formats.textured_mesh import FROM_Y_UP, Bones, Contents, Pictures, TexturedMesh, check_triangle_count

_STRIP = 5
_FAN = 6
_SPLATTING = "KHR_gaussian_splatting"
_LINEAR = "lin_rec709_display"
_SWING = 0.05  # of a linear colour, over which the slope of the sRGB curve is taken for its harmonics
_HALF_TURN = np.diag([-1.0, 1, -1, 1])
_WEIGHT_SETS = 4  # of four joints each


def read_gltf(path: Path) -> Contents:
    scene = _Scene(GltfFile(path))
    document = scene.document
    shown = [
        (index, primitive)
        for index in scene.shown
        if (mesh := document.nodes[index].mesh) is not None
        for primitive in item(document.meshes, mesh, "mesh").primitives
        if "POSITION" in primitive.attributes
    ]
    clouds = [(node, each) for node, each in shown if _SPLATTING in each.extensions]
    surfaces = [(node, each) for node, each in shown if each.mode in (TRIANGLES, _STRIP, _FAN)]
    if shown and not clouds and not surfaces:
        raise ValueError("it has only bare points or lines; export splats or a mesh instead")
    check_gaussian_count(sum(scene.length(each) for _, each in clouds))
    check_triangle_count(sum(scene.length(each) // (3 if each.mode == TRIANGLES else 1) for _, each in surfaces))

    splats = [scene.splats(*each) for each in clouds]
    return Contents(
        splats=Gaussians.concatenate(splats) if len(splats) > 1 else next(iter(splats), None),
        meshes=tuple(scene.mesh(*each) for each in surfaces),
        bones=scene.bones(),
        credits=file_credits(document, path.stem),
    )


class _Scene:
    def __init__(self, file: GltfFile) -> None:
        self.file = file
        self.document = file.document
        self.pictures = Pictures()
        nodes = self.document.nodes
        self.parents = {child: parent for parent, node in enumerate(nodes) for child in node.children}
        self.order = self._below([index for index in range(len(nodes)) if index not in self.parents])
        if len(self.order) != len(nodes):
            raise ValueError("its nodes do not form a tree")
        self.ranks = np.argsort(self.order)
        scenes = self.document.scenes
        self.shown = self._below(item(scenes, self.document.scene, "scene").nodes) if scenes else self.order

        to_z_up = FROM_Y_UP @ _HALF_TURN if faces_backwards(self.document) else FROM_Y_UP
        self.matrices = np.empty((len(nodes), 4, 4))
        for index in self.order:
            above = self.matrices[self.parents[index]] if index in self.parents else to_z_up
            self.matrices[index] = above @ _local_matrix(nodes[index])
        if not np.isfinite(self.matrices).all():
            raise ValueError("its nodes' transforms are not finite")

    def _below(self, roots: list[int]) -> list[int]:
        """Those nodes and their descendants, each once and after its parent."""
        found: dict[int, None] = {}
        waiting = roots[::-1]
        while waiting:
            index = waiting.pop()
            if index not in found:
                found[index] = None
                children = item(self.document.nodes, index, "node").children
                waiting += [child for child in children[::-1] if self.parents[child] == index]
        return list(found)

    def length(self, primitive: schema.Primitive) -> int:
        accessor = primitive.attributes["POSITION"] if primitive.indices is None else primitive.indices
        return item(self.document.accessors, accessor, "accessor").count

    def bones(self) -> Bones | None:
        """Every node, so that whatever hangs from a bone has one."""
        nodes = self.document.nodes
        skins = {nodes[index].skin for index in self.shown if nodes[index].mesh is not None} - {None}
        joints = {joint for index, skin in enumerate(self.document.skins) if index in skins for joint in skin.joints}
        humanoid = {name: node for name, node in humanoid_nodes(self.document).items() if 0 <= node < len(nodes)}
        if not joints and not humanoid:
            return None
        for index in self.order[::-1]:
            if index in joints and index in self.parents:
                joints.add(self.parents[index])
        seen: Counter[str] = Counter()
        names = []
        for index in self.order:
            name = (nodes[index].name or "").strip() or "node"
            names.append(name + " " * seen[name])
            seen[name] += 1
        return Bones(
            names=tuple(names),
            parents=np.array([self.ranks[self.parents[each]] if each in self.parents else -1 for each in self.order]),
            positions=self.matrices[self.order, :3, 3],
            deforms=np.isin(self.order, list(joints)),
            humanoid={name: int(self.ranks[node]) for name, node in humanoid.items()},
        )

    def mesh(self, index: int, primitive: schema.Primitive) -> TexturedMesh:
        node = self.document.nodes[index]
        mesh = self.document.meshes[node.mesh or 0]
        vertices = self.file.values(primitive.attributes["POSITION"], 3).astype(float)
        count = len(vertices)
        for weight, target in zip(node.weights or mesh.weights, primitive.targets):
            if weight and target.get("POSITION", -1) >= 0:
                vertices += weight * self.file.values(target["POSITION"], 3, count=count)
        corners = np.arange(count) if primitive.indices is None else self.file.integers(primitive.indices, 1)[:, 0]
        material, uvs = read_material(self.file, self.pictures, primitive, count)
        colors = None
        if "COLOR_0" in primitive.attributes:
            stored = self.file.values(primitive.attributes["COLOR_0"], 3, 4, count=count)
            colors = np.column_stack([stored, np.ones(count, np.float32)])[:, :4]
        name = node.name or mesh.name or material.name
        result = TexturedMesh(name, vertices, _triangles(corners, primitive.mode), material, uvs, colors)
        if not count:
            return replace(result, faces=result.faces[:0])
        if node.skin is not None and "JOINTS_0" in primitive.attributes:
            return self._skinned(result, item(self.document.skins, node.skin, "skin"), primitive).checked()
        rigid = SkinWeights(np.full((count, 1), self.ranks[index]), np.ones((count, 1), np.float32))
        return replace(result.transformed(self.matrices[index]), skin_weights=rigid).checked()

    def _skinned(self, mesh: TexturedMesh, skin: schema.Skin, primitive: schema.Primitive) -> TexturedMesh:
        attributes = Entries(primitive.attributes)
        count = len(mesh.vertices)
        sets = [number for number in range(_WEIGHT_SETS) if f"JOINTS_{number}" in attributes]
        joints = np.hstack([self.file.integers(attributes[f"JOINTS_{each}"], 4, count) for each in sets])
        weights = np.hstack([self.file.values(attributes[f"WEIGHTS_{each}"], 4, count=count) for each in sets])
        weights = np.nan_to_num(weights, posinf=0).clip(0)
        joints[weights == 0] = 0
        weights[~weights.any(axis=1), 0] = 1
        weights /= weights.sum(axis=1, keepdims=True)
        check_indices("skin's joints", np.array(skin.joints), len(self.matrices))
        check_indices("vertices' joints", joints, len(skin.joints))

        matrices = self.matrices[skin.joints]
        if skin.inverse_bind_matrices is not None:
            inverses = self.file.values(skin.inverse_bind_matrices, 16).reshape(-1, 4, 4).mT
            if len(inverses) < len(matrices):
                raise ValueError("its skin has too few bind matrices")
            matrices = matrices @ inverses[: len(matrices)]
        points = np.column_stack([mesh.vertices, np.ones(count)])
        vertices = np.zeros((count, 3))
        for joint, weight in zip(joints.T, weights.T):
            vertices += weight[:, None] * np.einsum("nij,nj->ni", matrices[joint, :3], points)
        faces = mesh.faces[:, ::-1] if np.linalg.det(matrices[joints[0, weights[0].argmax()]]) < 0 else mesh.faces
        skin_weights = SkinWeights(self.ranks[skin.joints][joints], weights)
        return replace(mesh, vertices=vertices, faces=faces, skin_weights=skin_weights)

    def splats(self, index: int, primitive: schema.Primitive) -> Gaussians:
        attributes = Entries(primitive.attributes)
        means = self.file.values(attributes["POSITION"], 3)

        def column(name: str, width: int) -> Array:
            return self.file.values(attributes[f"{_SPLATTING}:{name}"], width, count=len(means))

        degrees = range(1, len(COUNTS))
        highest = max((each for each in degrees if f"{_SPLATTING}:SH_DEGREE_{each}_COEF_0" in attributes), default=0)
        terms = [column(f"SH_DEGREE_{each}_COEF_{n}", 3) for each in degrees[:highest] for n in range(2 * each + 1)]
        quats = np.roll(column("ROTATION", 4), 1, axis=1)
        colors = from_harmonics(column("SH_DEGREE_0_COEF_0", 3))
        gains = np.ones((len(means), 1), np.float32)
        if (primitive.extension(_SPLATTING, schema.Splatting) or schema.Splatting()).color_space == _LINEAR:
            gains = (to_srgb(colors + _SWING) - to_srgb(colors - _SWING)) / (2 * _SWING)
            colors = to_srgb(colors)
        columns = (means, quats, column("SCALE", 3), column("OPACITY", 1)[:, 0], colors)

        def batch(rows: slice) -> Batch:
            harmonics = np.empty((rows.stop - rows.start, len(terms), 3), np.float32)
            for number, term in enumerate(terms):
                harmonics[:, number] = term[rows] * gains[rows]
            return Batch._make([*(each[rows] for each in columns), harmonics])

        return gathered(map(batch, batch_rows(len(means))), len(means), self.matrices[index])


def _local_matrix(node: schema.Node) -> Array:
    if node.matrix:
        return np.reshape(node.matrix, (4, 4)).T
    matrix = np.eye(4)
    matrix[:3, :3] = rotations.to_matrices(normalized(np.roll(node.rotation, 1).astype(float))) * node.scale
    matrix[:3, 3] = node.translation
    return matrix


def _triangles(corners: Array, mode: int) -> Array:
    if mode == TRIANGLES:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    steps = np.arange(len(corners) - 2)
    places = (
        (steps, steps + 1 + steps % 2, steps + 2 - steps % 2) if mode == _STRIP else (steps + 1, steps + 2, 0 * steps)
    )
    return corners[np.column_stack(places)]
