"""The node group that turns a crowd's points, one for each person, into posed Gaussians.

It reads two point clouds that are in no collection. The library holds every template's Gaussians at every level of
detail, in sections: a head, then an outfit. The tables hold routes, poses, tints and where each section starts, each
as an attribute.
"""

from collections.abc import Sequence

from bpy.types import GeometryNodeTree

from . import nodes
from .clouds import LOOKS, NATIVE, SH_ZERO
from .nodes import Group, Socket, Value
from .skinning import skin_group

_VERSION = 1
_MIX_TYPES = {"FLOAT_VECTOR": "VECTOR", "QUATERNION": "ROTATION"}
_MOST_LEVELS = 10
_SECTIONS = 2  # for each person
_JOINTS_PER_POINT = 4
_SKINNED = {
    "position": "FLOAT_VECTOR",
    "rotation": "QUATERNION",
    **{f"joint{k}": "INT" for k in range(_JOINTS_PER_POINT)},
    **{f"weight{k}": "FLOAT" for k in range(_JOINTS_PER_POINT)},
}
_SRGB_OFFSET = 0.055
_SRGB_GAMMA = 2.4


def crowd_group(looks: Sequence[str]) -> GeometryNodeTree:
    """`looks` are those of `LOOKS` that the library has."""
    return nodes.group("Crowd", lambda g: _Crowd(g, looks).build(), " ".join([str(NATIVE), *looks]), _VERSION)


class _Crowd:
    def __init__(self, g: Group, looks: Sequence[str]) -> None:
        self.copied = _SKINNED | {name: LOOKS[name] for name in looks}
        self.g = g
        self.quality = g.input(
            "Quality", "Float", default_value=1, min_value=0.01, description="2 doubles apparent sizes"
        )
        self.budget = g.input(
            "Viewport Gaussians", "Int", default_value=300_000, min_value=0, description="For all people"
        )
        self.render_detail = g.input("Render Detail in Viewport", "Bool")
        self.material = g.input("Material", "Material")
        self.image_size = g.input("Image Size", "Float", default_value=1920)
        self.library = g.outputs("GeometryNodeObjectInfo", Object=g.input("Library", "Object"))["Geometry"]
        self.tables = g.outputs("GeometryNodeObjectInfo", Object=g.input("Tables", "Object"))["Geometry"]
        self.levels = g.input("Levels", "Int")
        self.joints = g.input("Joints", "Int")
        self.slots = g.input("Slots", "Int")

    def build(self) -> Socket:
        g = self.g
        with g.frame("Move people along their routes"):
            shown = g("GeometryNodeDeleteGeometry", Geometry=g.geometry, Selection=g.read("hidden", "BOOLEAN"))
            people = self._placed(shown)
        with g.frame("Choose each person's level of detail"):
            people = g.store(people, "level", "INT", self._level(people))
        with g.frame("Pose each person's joints"):
            joint_table = self._joint_table(people)
        with g.frame("Make a point for each row of their library sections"):
            points = self._library_rows(people)
        with g.frame("Copy the Gaussians at rest"):
            points = self._shaped(points, people)
        with g.frame("Tint"):
            points = self._colored(points, people)
        with g.frame("Skin"):
            first_row = g.integer("MULTIPLY", g.read("person", "INT"), self.joints)
            posed = g.use(skin_group(), Geometry=points, Joints=joint_table, First_Row=first_row)
            if NATIVE:
                posed = g("GeometryNodePointsSetType", posed, Type="3D Gaussian Splat")
            return g("GeometryNodeSetMaterial", Geometry=posed, Material=self.material)

    def _lookup(self, geometry: Socket, name: str, kind: str, row: Socket | int) -> Socket:
        return self.g.sample(geometry, kind, self.g.read(name, kind), row)

    def _count(self, people: Socket) -> Socket:
        return self.g.outputs("GeometryNodeAttributeDomainSize", Geometry=people, component="POINTCLOUD")["Point Count"]

    def _divided_index(self, divisor: Socket | int) -> tuple[Socket, Socket]:
        index = self.g("GeometryNodeInputIndex")
        return self.g.integer("DIVIDE", index, divisor), self.g.integer("MODULO", index, divisor)

    def _cycle(self, name: str) -> tuple[list[Socket], Socket]:
        """The two rows of a route or clip that a person is between now, and how far between."""
        g = self.g
        first = g.read(f"{name}_first", "INT")
        count = g.read(f"{name}_count", "INT")
        seconds = g.outputs("GeometryNodeInputSceneTime")["Seconds"]
        laps = g.math("MULTIPLY_ADD", g.read(f"{name}_rate", "FLOAT"), seconds, g.read(f"{name}_start", "FLOAT"))
        along = g.math("MULTIPLY", g.math("FRACT", laps), count)
        steps = (g.math("FLOORED_MODULO", g.math("ADD", g.math("FLOOR", along), step), count) for step in (0, 1))
        return [g.integer("ADD", first, step) for step in steps], g.math("FRACT", along)

    def _between(self, name: str, kind: str, rows: list[Socket], factor: Socket) -> Socket:
        before, after = (self._lookup(self.tables, name, kind, row) for row in rows)
        return self.g("ShaderNodeMix", Factor=factor, A=before, B=after, data_type=_MIX_TYPES[kind])

    def _placed(self, people: Socket) -> Socket:
        """A point that the artist has moved takes its route with it."""
        g = self.g
        rows, factor = self._cycle("route")
        direction = g.outputs("ShaderNodeSeparateXYZ", self._between("route_direction", "FLOAT_VECTOR", rows, factor))
        heading = g.math("ARCTAN2", direction["X"], g.math("MULTIPLY", direction["Y"], -1))
        on_route = self._between("route_point", "FLOAT_VECTOR", rows, factor)
        offset = g.vector("SUBTRACT", on_route, g.read("home", "FLOAT_VECTOR"))
        people = g("GeometryNodeSetPosition", Geometry=people, Offset=offset)
        transform = g(
            "FunctionNodeCombineTransform",
            Translation=g("GeometryNodeInputPosition"),
            Rotation=g("ShaderNodeCombineXYZ", Z=heading),
            Scale=g.read("size", "FLOAT"),
        )
        return g.store(people, "transform", "FLOAT4X4", transform)

    def _picture_width(self) -> Socket:
        """How much the scene camera's picture spans at a person's distance, in the crowd's own units."""
        g = self.g
        camera = g("GeometryNodeInputActiveCamera")
        lens = g.outputs("GeometryNodeCameraInfo", Camera=camera)
        eye = g.outputs("GeometryNodeObjectInfo", Object=camera, transform_space="RELATIVE")["Location"]
        distance = g.vector("DISTANCE", g("GeometryNodeInputPosition"), eye)
        sensor_width = g.outputs("ShaderNodeSeparateXYZ", lens["Sensor"])["X"]
        perspective = g.math("DIVIDE", g.math("MULTIPLY", distance, sensor_width), lens["Focal Length"])
        crowd_scale = g.outputs("GeometryNodeObjectInfo", Object=g("GeometryNodeSelfObject"))["Scale"]
        orthographic = g.math("DIVIDE", lens["Orthographic Scale"], g.vector("ABSOLUTE", crowd_scale))
        return g.switch("FLOAT", lens["Is Orthographic"], perspective, orthographic)

    def _level(self, people: Socket) -> Socket:
        """By height in the scene camera's picture, or in the viewport the finest that keeps to the budget."""
        g = self.g
        size = g.math("MULTIPLY", g.math("MULTIPLY", g.read("size", "FLOAT"), g.read("dither", "FLOAT")), self.quality)
        pixels_per_metre = g.math("DIVIDE", g.math("MULTIPLY", size, self.image_size), self._picture_width())
        allowance = g.math("DIVIDE", self.budget, self._count(people))
        by_height: Value = 0.0
        by_budget: Value = 0.0
        for level in range(1, _MOST_LEVELS):
            limit = self._lookup(self.tables, "scale_limit", "FLOAT", level)
            finer_count = self._lookup(self.tables, "count", "FLOAT", level - 1)
            by_height = g.math("ADD", by_height, g.math("LESS_THAN", pixels_per_metre, limit))
            by_budget = g.math("ADD", by_budget, g.math("LESS_THAN", allowance, finer_count))
        on_budget = g.math("GREATER_THAN", g("GeometryNodeIsViewport"), self.render_detail)
        return g.math("MINIMUM", g.switch("FLOAT", on_budget, by_height, by_budget), g.math("SUBTRACT", self.levels, 1))

    def _joint_table(self, people: Socket) -> Socket:
        """A point with a `matrix` for each joint of each person."""
        g = self.g
        frames, factor = self._cycle("clip")
        person, joint = self._divided_index(self.joints)
        rows = [g.integer("MULTIPLY_ADD", g.sample(people, "INT", each, person), self.joints, joint) for each in frames]
        factor = g.sample(people, "FLOAT", factor, person)
        posed = g(
            "FunctionNodeCombineTransform",
            Translation=self._between("clip_translation", "FLOAT_VECTOR", rows, factor),
            Rotation=self._between("clip_rotation", "QUATERNION", rows, factor),
        )
        matrix = g("FunctionNodeMatrixMultiply", self._lookup(people, "transform", "FLOAT4X4", person), posed)
        table = g("GeometryNodePoints", Count=g.integer("MULTIPLY", self._count(people), self.joints))
        return g.store(table, "matrix", "FLOAT4X4", matrix)

    def _library_rows(self, people: Socket) -> Socket:
        """A point for each Gaussian of each person's head and outfit, with its `person` and its `row`."""
        g = self.g
        person, is_outfit = self._divided_index(_SECTIONS)
        head, outfit, level = (self._lookup(people, name, "INT", person) for name in ("head", "outfit", "level"))
        template = g.switch("INT", is_outfit, head, outfit)
        section = g.integer(
            "MULTIPLY_ADD", g.integer("MULTIPLY_ADD", template, self.levels, level), _SECTIONS, is_outfit
        )
        start = self._lookup(self.tables, "bound", "INT", section)
        end = self._lookup(self.tables, "bound", "INT", g.integer("ADD", section, 1))
        sections = g("GeometryNodePoints", Count=g.integer("MULTIPLY", self._count(people), _SECTIONS))
        sections = g.store(sections, "person", "INT", person)
        sections = g.store(sections, "row", "INT", start)
        copies = g.outputs("GeometryNodeDuplicateElements", Geometry=sections, Amount=g.integer("SUBTRACT", end, start))
        row = g.integer("ADD", g.read("row", "INT"), copies["Duplicate Index"])
        return g.store(copies["Geometry"], "row", "INT", row)

    def _shaped(self, points: Socket, people: Socket) -> Socket:
        g = self.g
        row = g.read("row", "INT")
        size = self._lookup(people, "size", "FLOAT", g.read("person", "INT"))
        for name, kind in self.copied.items():
            points = g.store(points, name, kind, self._lookup(self.library, name, kind, row))
        scale = self._lookup(self.library, "scale", "FLOAT_VECTOR", row)
        points = g.store(points, "scale", "FLOAT_VECTOR", g.vector("SCALE", scale, size))
        if not NATIVE:
            radius = self._lookup(self.library, "radius", "FLOAT", row)
            points = g.store(points, "radius", "FLOAT", g.math("MULTIPLY", radius, size))
        return points

    def _colored(self, points: Socket, people: Socket) -> Socket:
        g = self.g
        row = g.read("row", "INT")
        number = self._lookup(people, "number", "INT", g.read("person", "INT"))
        tint_row = g.integer("MULTIPLY_ADD", number, self.slots, self._lookup(self.library, "layer", "INT", row))
        tint = self._lookup(self.tables, "tint", "FLOAT_VECTOR", tint_row)
        strength = self._lookup(self.library, "strength", "FLOAT", row)
        tinted = g.vector("MULTIPLY_ADD", tint, strength, self._lookup(self.library, "srgb", "FLOAT_VECTOR", row))
        srgb = g.vector("MAXIMUM", tinted, (0, 0, 0))
        opacity = self._lookup(self.library, "opacity", "FLOAT", row)

        def with_opacity(color: Socket) -> Socket:
            red, green, blue = g.node("ShaderNodeSeparateXYZ", color)
            return g("FunctionNodeCombineColor", Red=red, Green=green, Blue=blue, Alpha=opacity)

        def mapped(scale: float, offset: float) -> Socket:
            return g.vector("MULTIPLY_ADD", srgb, (scale,) * 3, (offset,) * 3)

        encoded = mapped(1 / (1 + _SRGB_OFFSET), _SRGB_OFFSET / (1 + _SRGB_OFFSET))
        linear = g.vector("POWER", encoded, (_SRGB_GAMMA,) * 3)
        points = g.store(points, "albedo", "FLOAT_COLOR", with_opacity(linear))
        if NATIVE:
            points = g.store(points, "radiance:base", "FLOAT_COLOR", with_opacity(mapped(1 / SH_ZERO, -0.5 / SH_ZERO)))
        return points
