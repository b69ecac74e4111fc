"""The node groups that make points follow their triangles of the proxy. They need neither Python nor the add-on.

The rule is that of the backend's `deform_reference`. Whatever is the same for all points of a triangle is worked out
once, on the proxy's faces.
"""

from typing import NamedTuple, cast

from bpy.types import Depsgraph, GeometryNodeTree, NodesModifier, Object

from ..errors import Failure
from . import nodes, points, proxy, space_nodes
from .clouds import NATIVE, RADIUS_PER_DEVIATION, SH_ZERO
from .nodes import Group, Socket

_POSE_VERSION = 3
_DEFORM_VERSION = 1
_LEAST_STRETCH = 0.5
_MOST_STRETCH = 6.0
_RIGID_BELOW = 0.02  # the strain under which a triangle's points keep their scales
_HALF_TURN_BELOW = 1e-3  # four times the squared cosine of half a rotation's angle
# sRGB from linear x is offset + slope x + the sum of a / (x + b), within half a level and far quicker than a power.
_SRGB_OFFSET = 0.807888
_SRGB_SLOPE = 0.344905
_SRGB_FRACTIONS = ((-0.002686, 0.014308), (-0.195336, 0.314741))
_FILTERS = ("Only Layer", "Only Shell")


class _Triangle(NamedTuple):
    origin: Socket
    first: Socket  # edge
    second: Socket
    normal: Socket


class _Axes(NamedTuple):
    x: Socket
    y: Socket
    z: Socket


def followed(cloud: Object) -> Object | None:
    """The proxy that the cloud's Pose modifier reads."""
    modifier = nodes.modifier_of(cloud, "Pose")
    return (
        nodes.get_input(modifier, "Proxy") if modifier and "Proxy" in modifier.node_group.interface.items_tree else None
    )


def check_following(cloud: Object, depsgraph: Depsgraph) -> None:
    """Points stand in the bind pose when they cannot find their triangles, which must not pass for a result."""
    modifier = nodes.modifier_of(cloud, "Pose")
    if modifier is None or "Proxy" not in modifier.node_group.interface.items_tree:
        return
    mesh = followed(cloud)
    if mesh is None:
        raise Failure(f"{cloud.name} has lost its proxy; press Refit to get a new one")
    if len(proxy.mesh_of(mesh.evaluated_get(depsgraph)).polygons) != nodes.get_input(modifier, "Proxy Faces"):
        raise Failure(f"{mesh.name} has gained or lost faces, so nothing follows it; remove the modifier or undo")


def bind(cloud: Object, mesh: Object) -> None:
    """Gives the cloud this version's Pose modifier, in the place of any earlier one."""
    modifier = nodes.modifier_of(cloud, "Pose")
    if modifier is None:
        modifier = cast(NodesModifier, cloud.modifiers.new("Pose", "NODES"))
        cloud.modifiers.move(len(cloud.modifiers) - 1, 0)
    wanted = nodes.group("Pose", _pose, str(NATIVE), _POSE_VERSION)
    if nodes.recipe_of(modifier.node_group) != nodes.recipe_of(wanted):
        filters = {name: nodes.get_input(modifier, name) for name in _FILTERS if modifier.node_group}
        modifier.node_group = wanted
        for name in _FILTERS:
            nodes.set_input(modifier, name, filters.get(name, -1))
    nodes.set_input(modifier, "Proxy", mesh)
    nodes.set_input(modifier, "Proxy Faces", len(proxy.mesh_of(mesh).polygons))


def _pose(g: Group) -> Socket:
    owner = g.input("Proxy", "Object")
    shown = _filtered(g)
    expected = g.input("Proxy Faces", "Int", hide_in_modifier=True)
    with g.frame("The proxy, as its shape keys and modifiers leave it"):
        mesh = g.outputs("GeometryNodeObjectInfo", Object=owner)["Geometry"]
        to_cloud = g.outputs("GeometryNodeObjectInfo", Object=owner, transform_space="RELATIVE")["Transform"]
        count = g.outputs("GeometryNodeAttributeDomainSize", mesh, component="MESH")["Face Count"]
        is_unfit = g.math("SUBTRACT", 1, g.math("COMPARE", count, expected, 0.5))
        is_unfit = g("GeometryNodeWarning", Show=is_unfit, Message="The proxy is gone, or has gained or lost faces")
    space = space_nodes.to_avatar_space(g, shown, mesh, to_cloud)
    with g.frame("Follow the triangles"):
        posed = g.use(_deform_group(), Geometry=space.points, Mesh=space.mesh)
    posed = space_nodes.to_cloud_space(g, posed, space)
    with g.frame("What the viewport draws"):
        posed = g.switch("GEOMETRY", is_unfit, posed, shown)
        return _with_radiance(g, posed) if NATIVE else _with_radius(g, posed)


def _filtered(g: Group) -> Socket:
    shown = g.geometry
    with g.frame("Show one layer or shell alone"):
        for label, attribute in zip(_FILTERS, ("layer", "shell")):
            only = g.input(label, "Int", default_value=-1, min_value=-1, description="-1 shows all")
            matches = g.math("COMPARE", g.read(attribute, "INT"), only, 0.5)
            alone = g("GeometryNodeSeparateGeometry", Geometry=shown, Selection=matches)
            shown = g.switch("GEOMETRY", g.math("LESS_THAN", only, 0), alone, shown)
    return shown


def _with_radiance(g: Group, posed: Socket) -> Socket:
    albedo = g.read("albedo", "FLOAT_COLOR")
    harmonic = g.vector("MULTIPLY_ADD", albedo, (_SRGB_SLOPE / SH_ZERO,) * 3, ((_SRGB_OFFSET - 0.5) / SH_ZERO,) * 3)
    for numerator, shift in _SRGB_FRACTIONS:
        fraction = g.vector("DIVIDE", (numerator / SH_ZERO,) * 3, g.vector("ADD", albedo, (shift,) * 3))
        harmonic = g.vector("ADD", harmonic, fraction)
    radiance = g("FunctionNodeCombineColor", *g.node("ShaderNodeSeparateXYZ", harmonic), Alpha=_opacity(g))
    return g.store(posed, "radiance:base", "FLOAT_COLOR", radiance)


def _with_radius(g: Group, posed: Socket) -> Socket:
    x, y, z = g.node("ShaderNodeSeparateXYZ", g.read("scale", "FLOAT_VECTOR"))
    areas = [g.math("MULTIPLY", *pair) for pair in ((x, y), (y, z), (z, x))]
    deviation = g.math("SQRT", g.math("MAXIMUM", g.math("MAXIMUM", areas[0], areas[1]), areas[2]))
    radius = g.math("MULTIPLY", deviation, g.math("MULTIPLY", _opacity(g), RADIUS_PER_DEVIATION))
    return g.store(posed, "radius", "FLOAT", radius)


def _opacity(g: Group) -> Socket:
    return g.outputs("FunctionNodeSeparateColor", g.read("albedo", "FLOAT_COLOR"))["Alpha"]


def _deform_group() -> GeometryNodeTree:
    return nodes.group("Deform", _deform, version=_DEFORM_VERSION)


def _deform(g: Group) -> Socket:
    table, columns = _face_table(g, g.input("Mesh", "Geometry"))

    def of_triangle(kind: str, value: Socket) -> Socket:
        return g.sample(table, kind, value, g.read("triangle", "INT"), "FACE")

    with g.frame("Stretch"):
        rotation = g.read("rotation", "QUATERNION")
        stretch = space_nodes.stretch(g, of_triangle("FLOAT4X4", columns["transform"]), rotation)
        stretch = g.vector("MINIMUM", g.vector("MAXIMUM", stretch, (_LEAST_STRETCH,) * 3), (_MOST_STRETCH,) * 3)
        scale = g.vector("MULTIPLY", g.read("scale", "FLOAT_VECTOR"), stretch)
        posed = g.store(g.geometry, "scale", "FLOAT_VECTOR", scale, of_triangle("BOOLEAN", columns["is_strained"]))
    with g.frame("Turn"):
        turned = g("FunctionNodeRotateRotation", rotation, of_triangle("QUATERNION", g.read("turn", "QUATERNION")))
        posed = g.store(posed, "rotation", "QUATERNION", turned)
    with g.frame("Move"):
        transform = of_triangle("FLOAT4X4", columns["transform"])
        moved = g("FunctionNodeTransformPoint", g("GeometryNodeInputPosition"), transform)
        posed = g.store(posed, "position", "FLOAT_VECTOR", moved)
    with g.frame("Points that stand above the surface follow its vertex normals"):
        step = g.read("height_step", "FLOAT")
        drifts = [of_triangle("FLOAT_VECTOR", columns[f"drift{corner}"]) for corner in range(3)]
        drift = g.weighted_sum(drifts, [g.read(f"height{corner}", "FLOAT") for corner in range(3)])
        offset = g.vector("SCALE", drift, g.math("MULTIPLY", step, g.math("MULTIPLY", step, points.HEIGHT_UNIT)))
        return g("GeometryNodeSetPosition", Geometry=posed, Selection=g.read("height_step", "BOOLEAN"), Offset=offset)


def _face_table(g: Group, mesh: Socket) -> tuple[Socket, dict[str, Socket]]:
    """The mesh with a `turn` on each face, and the other columns as fields."""
    with g.frame("Each triangle in the bind pose and now"):
        numbered, captured = g.capture(mesh, vertex=("INT", g("GeometryNodeInputIndex")))
        corners = [g.integer("MULTIPLY_ADD", g("GeometryNodeInputIndex"), 3, corner) for corner in range(3)]
        vertices = [g.sample(numbered, "INT", captured["vertex"], corner, "CORNER") for corner in corners]

        def at_corners(value: Socket) -> list[Socket]:
            return [g.sample(mesh, "FLOAT_VECTOR", value, vertex) for vertex in vertices]

        old = _triangle(g, *at_corners(g.read("bind_position", "FLOAT_VECTOR")))
        new = _triangle(g, *at_corners(g("GeometryNodeInputPosition")))
    with g.frame("Its frame, and where the deformation takes that frame's axes"):
        tangent = g.vector("NORMALIZE", old.first)
        frame = _Axes(tangent, g.vector("CROSS_PRODUCT", old.normal, tangent), old.normal)
        along = g.vector("DIVIDE", new.first, g.vector("DOT_PRODUCT", old.first, frame.x))
        slant = g.vector("SCALE", along, g.vector("DOT_PRODUCT", old.second, frame.x))
        across = g.vector(
            "DIVIDE", g.vector("SUBTRACT", new.second, slant), g.vector("DOT_PRODUCT", old.second, frame.y)
        )
        images = _Axes(along, across, new.normal)
    with g.frame("The deformation as a matrix"):
        rows = zip(*(g.node("ShaderNodeSeparateXYZ", axis) for axis in frame))
        axes = [g.weighted_sum(images, row) for row in rows]
        carried = g.weighted_sum(axes, g.node("ShaderNodeSeparateXYZ", old.origin))
        transform = g.matrix([*axes, g.vector("SUBTRACT", new.origin, carried)])
    with g.frame("Its polar decomposition"):
        other_x = g.vector("CROSS_PRODUCT", images.y, images.z)
        polar_x = g.vector("NORMALIZE", g.vector("ADD", images.x, other_x))
        polar = _Axes(polar_x, g.vector("CROSS_PRODUCT", images.z, polar_x), images.z)
        strain = g.math("MAXIMUM", g.vector("DISTANCE", images.x, polar_x), g.vector("DISTANCE", other_x, polar_x))
        turn, is_half_turn = _quick_turn(g, frame, polar)
    with g.frame("How far each vertex normal drifts from where the matrix takes it"):
        normals = zip(at_corners(g("GeometryNodeInputNormal")), at_corners(g.read("bind_normal", "FLOAT_VECTOR")))
        drifts = {
            f"drift{corner}": (
                "FLOAT_VECTOR",
                g.vector("SUBTRACT", normal, g("FunctionNodeTransformDirection", bind_normal, transform)),
            )
            for corner, (normal, bind_normal) in enumerate(normals)
        }
    with g.frame("The table"):
        table, columns = g.capture(
            mesh,
            "FACE",
            transform=("FLOAT4X4", transform),
            turn=("QUATERNION", turn),
            is_half_turn=("BOOLEAN", is_half_turn),
            is_strained=("BOOLEAN", g.math("GREATER_THAN", strain, _RIGID_BELOW)),
            **drifts,
        )
        table = g.store(table, "turn", "QUATERNION", columns["turn"], domain="FACE")
        safe_turn = _safe_turn(g, frame, polar)
        return g.store(table, "turn", "QUATERNION", safe_turn, columns["is_half_turn"], domain="FACE"), columns


def _triangle(g: Group, a: Socket, b: Socket, c: Socket) -> _Triangle:
    first = g.vector("SUBTRACT", b, a)
    second = g.vector("SUBTRACT", c, a)
    return _Triangle(a, first, second, g.vector("NORMALIZE", g.vector("CROSS_PRODUCT", first, second)))


def _quick_turn(g: Group, old: _Axes, new: _Axes) -> tuple[Socket, Socket]:
    """The rotation between two frames, from its matrix's trace and skew part, and whether both are too small."""
    trace = g.vector("DOT_PRODUCT", g.weighted_sum(old, new), (1, 1, 1))
    x, y, z = (g.vector("CROSS_PRODUCT", *pair) for pair in zip(old, new))
    scalar = g.math("ADD", trace, 1)
    axis = g.node("ShaderNodeSeparateXYZ", g.vector("ADD", g.vector("ADD", x, y), z))
    return g("FunctionNodeQuaternionToRotation", scalar, *axis), g.math("LESS_THAN", scalar, _HALF_TURN_BELOW)


def _safe_turn(g: Group, old: _Axes, new: _Axes) -> Socket:
    """Several times slower."""
    start, end = (g("FunctionNodeAxesToRotation", Primary_Axis=axes.z, Secondary_Axis=axes.x) for axes in (old, new))
    return g("FunctionNodeRotateRotation", g("FunctionNodeInvertRotation", start), end)
