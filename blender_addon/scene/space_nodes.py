"""Nodes that take an avatar's points and proxy to avatar space and back. `spaces.py` explains the guesses."""

from functools import reduce
from typing import NamedTuple

from . import proxy, spaces
from .nodes import Group, Socket

_AXES = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
_UNMOVED = 1e-5  # metres


class InAvatarSpace(NamedTuple):
    points: Socket
    mesh: Socket
    to_cloud: Socket  # the matrix that leads back
    is_transformed: Socket  # whether anything was applied. If not, none of these nodes costs any time.


def to_avatar_space(g: Group, points: Socket, mesh: Socket, mesh_to_cloud: Socket) -> InAvatarSpace:
    with g.frame("What was applied to the proxy"):
        marked = _marked_transform(g, mesh)
        moved = g.math("MAXIMUM", _displacement(g, marked), _displacement(g, mesh_to_cloud))
        is_transformed = g.math("GREATER_THAN", moved, _UNMOVED)
    with g.frame("What was applied to the points"):
        identity = g("FunctionNodeCombineTransform")
        on_proxy = g("FunctionNodeMatrixMultiply", mesh_to_cloud, marked)
        distances = [_distance(g, points, mesh, guess) for guess in (marked, on_proxy, identity)]
        second = g.math("ADD", distances[1], spaces.MARGIN)
        third = g.math("ADD", distances[2], 2 * spaces.MARGIN)
        is_unapplied = g.math("LESS_THAN", third, g.math("MINIMUM", distances[0], second))
        to_cloud = g.switch("MATRIX", g.math("LESS_THAN", second, distances[0]), marked, on_proxy)
        to_cloud = g.switch("MATRIX", is_unapplied, to_cloud, identity)
        from_proxy = g.switch("MATRIX", is_unapplied, g("FunctionNodeInvertMatrix", marked), mesh_to_cloud)
    with g.frame("Undo both"):
        plain_points = _transformed(g, points, g("FunctionNodeInvertMatrix", to_cloud))
        plain_mesh = _transformed(g, _with_first_winding(g, mesh), from_proxy)
        return InAvatarSpace(
            g.switch("GEOMETRY", is_transformed, points, plain_points),
            g.switch("GEOMETRY", is_transformed, mesh, plain_mesh),
            to_cloud,
            is_transformed,
        )


def to_cloud_space(g: Group, points: Socket, space: InAvatarSpace) -> Socket:
    with g.frame("Apply the transform again, to rotations and scales too"):
        rotation = g.read("rotation", "QUATERNION")
        scale = g.vector("MULTIPLY", g.read("scale", "FLOAT_VECTOR"), stretch(g, space.to_cloud, rotation))
        handedness = g.math("SIGN", g("FunctionNodeMatrixDeterminant", space.to_cloud))
        unmirrored = g(
            "FunctionNodeMatrixMultiply", space.to_cloud, g("FunctionNodeCombineTransform", Scale=handedness)
        )
        turn = g.outputs("FunctionNodeSeparateTransform", unmirrored)["Rotation"]  # a Gaussian is its own opposite
        moved = g.store(_transformed(g, points, space.to_cloud), "scale", "FLOAT_VECTOR", scale)
        moved = g.store(moved, "rotation", "QUATERNION", g("FunctionNodeRotateRotation", rotation, turn))
        moved = g.store(moved, "mirrored", "BOOLEAN", g.math("LESS_THAN", handedness, 0))  # but its look is not
        return g.switch("GEOMETRY", space.is_transformed, points, moved)


def stretch(g: Group, matrix: Socket, rotation: Socket) -> Socket:
    """How much a matrix lengthens each axis of a rotation."""
    axes = g("FunctionNodeMatrixMultiply", matrix, rotation)
    return g.vector("ABSOLUTE", g.outputs("FunctionNodeSeparateTransform", axes)["Scale"])


def _marked_transform(g: Group, mesh: Socket) -> Socket:
    rest = g.outputs("GeometryNodeInputNamedAttribute", Name="rest_position", data_type="FLOAT_VECTOR")
    place = g.switch("VECTOR", rest["Exists"], g("GeometryNodeInputPosition"), rest["Attribute"])
    origin, *tips = (g.sample(mesh, "FLOAT_VECTOR", place, marker) for marker in range(4))
    axes = [g.vector("SCALE", g.vector("SUBTRACT", tip, origin), 1 / proxy.MARKER_SPAN) for tip in tips]
    shift = g("FunctionNodeCombineTransform", Translation=tuple(-value for value in proxy.MARKER_ORIGIN))
    return g("FunctionNodeMatrixMultiply", g.matrix([*axes, origin]), shift)


def _displacement(g: Group, matrix: Socket) -> Socket:
    """The furthest that a matrix moves the origin or the tip of an axis."""
    moves = [g.vector("DISTANCE", g("FunctionNodeTransformPoint", tip, matrix), tip) for tip in ((0, 0, 0), *_AXES)]
    return reduce(lambda a, b: g.math("MAXIMUM", a, b), moves)


def _distance(g: Group, points: Socket, mesh: Socket, guess: Socket) -> Socket:
    """How far points are from their triangles on average, if `guess` was applied to them."""
    count = g("GeometryNodeAttributeDomainSize", points, component="POINTCLOUD")
    row = g.math("FLOOR", g.math("MULTIPLY", g("GeometryNodeInputIndex"), g.math("DIVIDE", count, spaces.SAMPLES)))
    position = g.sample(points, "FLOAT_VECTOR", g("GeometryNodeInputPosition"), row)
    corner = g.integer("MULTIPLY", g.sample(points, "INT", g.read("triangle", "INT"), row), 3)
    anchor = g.sample(mesh, "FLOAT_VECTOR", g.read("bind_position", "FLOAT_VECTOR"), corner, "CORNER")
    undone = g("FunctionNodeTransformPoint", position, g("FunctionNodeInvertMatrix", guess))
    samples = g("GeometryNodePoints", Count=spaces.SAMPLES)
    distance = g.vector("DISTANCE", undone, anchor)
    return g.outputs("GeometryNodeAttributeStatistic", Geometry=samples, Attribute=distance)["Mean"]


def _with_first_winding(g: Group, mesh: Socket) -> Socket:
    """Applying a negative scale may have flipped every face. The first face's bind normals then oppose it."""
    a, b, c = (g.sample(mesh, "FLOAT_VECTOR", g.read("bind_position", "FLOAT_VECTOR"), k, "CORNER") for k in range(3))
    normal = g.vector("CROSS_PRODUCT", g.vector("SUBTRACT", b, a), g.vector("SUBTRACT", c, a))
    bind_normal = g.sample(mesh, "FLOAT_VECTOR", g.read("bind_normal", "FLOAT_VECTOR"), 0, "FACE")
    is_flipped = g.math("LESS_THAN", g.vector("DOT_PRODUCT", normal, bind_normal), 0)
    return g.switch("GEOMETRY", is_flipped, mesh, g("GeometryNodeFlipFaces", Mesh=mesh))


def _transformed(g: Group, geometry: Socket, matrix: Socket) -> Socket:
    moved = g("FunctionNodeTransformPoint", g("GeometryNodeInputPosition"), matrix)
    return g("GeometryNodeSetPosition", Geometry=geometry, Position=moved)
