"""The node group that skins points directly, as a crowd's are. It follows the backend's rule."""

from bpy.types import GeometryNodeTree

from . import nodes
from .nodes import Group, Socket

_VERSION = 1
_JOINTS_PER_POINT = 4


def skin_group() -> GeometryNodeTree:
    """Poses points by their `joint0..3` and `weight0..3`, from a table of points with a `matrix` for each joint."""
    return nodes.group("Skin", _skin, version=_VERSION)


def _skin(g: Group) -> Socket:
    table = g.input("Joints", "Geometry")
    first_row = g.input("First Row", "Int")
    with g.frame("Most points have one or two joints, and are spared the work of four"):
        rows = [g.integer("ADD", g.read(f"joint{k}", "INT"), first_row) for k in range(_JOINTS_PER_POINT)]
        weights = [g.read(f"weight{k}", "FLOAT") for k in range(_JOINTS_PER_POINT)]
        has_second, has_third = (
            g("FunctionNodeCompare", A=weights[k], B=0.0, operation="GREATER_THAN") for k in (1, 2)
        )
        tiers = {
            1: g("FunctionNodeBooleanMath", has_second, operation="NOT"),
            2: g("FunctionNodeBooleanMath", has_second, has_third, operation="XOR"),
            _JOINTS_PER_POINT: has_third,
        }
    posed = g.geometry
    for count, tier in tiers.items():
        with g.frame(f"Points with {count} of {_JOINTS_PER_POINT} joints"):
            turn = _blended_turn(g, table, rows[:count], weights[:count])
            rotation = g("FunctionNodeRotateRotation", Rotation=g.read("rotation", "QUATERNION"), Rotate_By=turn)
            posed = g.store(posed, "rotation", "QUATERNION", rotation, tier)
            position = _blended_position(g, table, rows[:count], weights[:count])
            posed = g.store(posed, "position", "FLOAT_VECTOR", position, tier)
    return posed


def _blended_position(g: Group, table: Socket, rows: list[Socket], weights: list[Socket]) -> Socket:
    position = g("GeometryNodeInputPosition")
    matrix = g.read("matrix", "FLOAT4X4")
    moved = [g("FunctionNodeTransformPoint", position, g.sample(table, "FLOAT4X4", matrix, row)) for row in rows]
    return moved[0] if len(rows) == 1 else g.weighted_sum(moved, weights)


def _blended_turn(g: Group, table: Socket, rows: list[Socket], weights: list[Socket]) -> Socket:
    """The weighted sum of quaternions, each in the first one's hemisphere."""
    rotation = g.outputs("FunctionNodeSeparateTransform", g.read("matrix", "FLOAT4X4"))["Rotation"]
    if len(rows) == 1:
        return g.sample(table, "QUATERNION", rotation, rows[0])
    w, *xyz = g.node("FunctionNodeRotationToQuaternion", rotation)
    axis = g("ShaderNodeCombineXYZ", *xyz)
    scalars = [g.sample(table, "FLOAT", w, row) for row in rows]
    axes = [g.sample(table, "FLOAT_VECTOR", axis, row) for row in rows]
    signed = weights[:1]
    scalar = g.math("MULTIPLY", scalars[0], weights[0])
    for k in range(1, len(rows)):
        agreement = g.math("MULTIPLY_ADD", scalars[0], scalars[k], g.vector("DOT_PRODUCT", axes[0], axes[k]))
        signed.append(g.math("MULTIPLY", weights[k], g.math("SIGN", agreement)))
        scalar = g.math("MULTIPLY_ADD", scalars[k], signed[k], scalar)
    vector = g.node("ShaderNodeSeparateXYZ", g.weighted_sum(axes, signed))
    return g("FunctionNodeQuaternionToRotation", scalar, *vector)
