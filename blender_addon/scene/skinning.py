"""The node groups that pose a point cloud. They follow the backend's rule, and need neither Python nor the add-on."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import bpy
import numpy as np

from . import nodes
from .nodes import Group, Socket

HAS_BONE_INFO = hasattr(bpy.types, "GeometryNodeBoneInfo")


def skin_group() -> Any:
    """Poses points by their `joint0..3` and `weight0..3`, from a table of points with a `matrix` for each joint."""

    def build(g: Group) -> Socket:
        table, first = g.input("Joints", "Geometry"), g.input("First Row", "Int")
        rows = [g.integer("ADD", g.read(f"joint{k}", "INT"), first) for k in range(4)]
        weights = [g.read(f"weight{k}", "FLOAT") for k in range(4)]
        # Most points have one or two joints. Taking them in tiers spares them the work of four.
        posed, many = g.geometry, [g("FunctionNodeCompare", weights[k], 0.0, operation="GREATER_THAN") for k in (1, 2)]
        tiers = {
            1: g("FunctionNodeBooleanMath", many[0], operation="NOT"),
            2: g("FunctionNodeBooleanMath", *many, operation="XOR"),
            4: many[1],
        }
        for count, tier in tiers.items():
            turn = _blended_turn(g, table, rows[:count], weights[:count])
            posed = g.store(
                posed,
                "rotation",
                "QUATERNION",
                g("FunctionNodeRotateRotation", g.read("rotation", "QUATERNION"), turn),
                tier,
            )
            posed = g.store(
                posed, "position", "FLOAT_VECTOR", _blended_position(g, table, rows[:count], weights[:count]), tier
            )
        return posed

    return nodes.group("Skin", build)


def _weighted_sum(g: Group, vectors: Sequence[Socket], weights: Sequence[Socket]) -> Socket:
    first = g.vector("SCALE", vectors[0], weights[0])
    return reduce(lambda total, term: g.vector("MULTIPLY_ADD", *term, total), zip(vectors[1:], weights[1:]), first)


def _blended_position(g: Group, table: Socket, rows: list[Socket], weights: list[Socket]) -> Socket:
    position, matrix = g("GeometryNodeInputPosition"), g.read("matrix", "FLOAT4X4")
    moved = [g("FunctionNodeTransformPoint", position, g.sample(table, "FLOAT4X4", matrix, row)) for row in rows]
    return moved[0] if len(rows) == 1 else _weighted_sum(g, moved, weights)


def _blended_turn(g: Group, table: Socket, rows: list[Socket], weights: list[Socket]) -> Socket:
    rotation = g.node("FunctionNodeSeparateTransform", g.read("matrix", "FLOAT4X4"))[1]
    if len(rows) == 1:
        return g.sample(table, "QUATERNION", rotation, rows[0])
    w, *xyz = g.node("FunctionNodeRotationToQuaternion", rotation)
    axis = g("ShaderNodeCombineXYZ", *xyz)
    ws, axes = (
        [g.sample(table, kind, part, row) for row in rows] for kind, part in (("FLOAT", w), ("FLOAT_VECTOR", axis))
    )
    signed = weights[:1]
    for k in range(1, len(rows)):
        agreement = g.math("MULTIPLY_ADD", ws[0], ws[k], g.vector("DOT_PRODUCT", axes[0], axes[k]))
        signed.append(g.math("MULTIPLY", weights[k], g.math("SIGN", agreement)))
    scalar = reduce(lambda total, term: g.math("MULTIPLY_ADD", *term, total), zip(ws, signed), 0.0)
    return g(
        "FunctionNodeQuaternionToRotation", scalar, *g.node("ShaderNodeSeparateXYZ", _weighted_sum(g, axes, signed))
    )


def pose_group(joints: Sequence[str]) -> Any:
    """Follows a rig: the armature itself where Blender has the Bone Info node, and its probe elsewhere."""

    def build(g: Group) -> Socket:
        rig, shown = g.input("Rig", "Object"), g.geometry
        for name in ("layer", "shell"):
            only = g.input(f"Only {name.title()}", "Int", default_value=-1, min_value=-1, description="-1 shows all")
            alone = g("GeometryNodeSeparateGeometry", shown, g.math("COMPARE", g.read(name, "INT"), only, 0.5))
            shown = g.switch("GEOMETRY", g.math("LESS_THAN", only, 0), alone, shown)
        matrix = _from_bones(g, rig, joints) if HAS_BONE_INFO else _from_probe(g, rig)
        return g.use(skin_group(), shown, g.store(g("GeometryNodePoints", len(joints)), "matrix", "FLOAT4X4", matrix))

    return nodes.group("Pose", build, f"{len(joints)} {'bones' if HAS_BONE_INFO else 'probe'}")


def _from_bones(g: Group, armature: Socket, joints: Sequence[str]) -> Socket:
    choice = g("GeometryNodeIndexSwitch", g("GeometryNodeInputIndex"), data_type="MATRIX")
    for _ in joints[2:]:
        choice.node.index_switch_items.new()
    for joint, socket in zip(joints, choice.node.inputs[1:]):
        bone = g("GeometryNodeBoneInfo", armature, joint).node.outputs
        g.feed(socket, g("FunctionNodeMatrixMultiply", bone["Pose"], g("FunctionNodeInvertMatrix", bone["Rest Pose"])))
    return choice


def _from_probe(g: Group, probe: Socket) -> Socket:
    mesh, index = g("GeometryNodeObjectInfo", probe).node.outputs["Geometry"], g("GeometryNodeInputIndex")
    origin, *tips = (
        g.sample(mesh, "FLOAT_VECTOR", g("GeometryNodeInputPosition"), g.integer("MULTIPLY_ADD", index, 4, corner))
        for corner in range(4)
    )
    columns = [*(g.vector("SUBTRACT", tip, origin) for tip in tips), origin]
    entries = (entry for column in columns for entry in (*g.node("ShaderNodeSeparateXYZ", column), None))
    return g("FunctionNodeCombineMatrix", *entries)


def bind(cloud: Any, rig: Any, joints: Sequence[str]) -> None:
    modifier = nodes.modifier_of(cloud, "Pose") or cloud.modifiers.new("Pose", "NODES")
    followed = modifier.node_group and nodes.get_input(modifier, "Rig")
    wanted = pose_group(joints)
    if modifier.node_group == wanted and followed and rig in (followed, followed.parent):
        return
    modifier.node_group = wanted
    nodes.set_input(modifier, "Rig", rig if HAS_BONE_INFO else _probe(rig, joints))


def _probe(rig: Any, joints: Sequence[str]) -> Any:
    """Four loose vertices per bone, whose deformed places spell out its matrix. It is in no collection."""
    mesh = bpy.data.meshes.new("Probe")
    mesh.from_pydata(np.tile(np.eye(4, 3, -1), (len(joints), 1)).tolist(), [], [])
    probe: Any = bpy.data.objects.new(f"{rig.name} probe", mesh)
    for index, joint in enumerate(joints):
        probe.vertex_groups.new(name=joint).add(range(4 * index, 4 * index + 4), 1, "REPLACE")
    probe.modifiers.new("Armature", "ARMATURE").object = probe.parent = rig
    probe.hide_viewport = probe.hide_render = True
    return probe
