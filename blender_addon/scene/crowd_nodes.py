"""The node group that turns a crowd's points, one for each person, into posed Gaussians.

It reads two point clouds that are in no collection. The library holds every template's Gaussians at every level. The
tables hold routes, poses, tints and where each section of the library starts, each as an attribute.
"""

from typing import Any

from . import nodes
from .clouds import NATIVE, SH_ZERO
from .nodes import Group, Socket
from .skinning import skin_group

_KINDS = {"FLOAT_VECTOR": "VECTOR", "QUATERNION": "ROTATION"}


def crowd_group() -> Any:
    return nodes.group("Crowd", lambda g: _Crowd(g).build(), str(NATIVE))


class _Crowd:
    def __init__(self, g: Group) -> None:
        self.g, self.index, self.seconds = g, g("GeometryNodeInputIndex"), g("GeometryNodeInputSceneTime")
        self.quality = g.input(
            "Quality", "Float", default_value=1, min_value=0.01, description="2 doubles apparent sizes"
        )
        self.budget = g.input(
            "Viewport Gaussians", "Int", default_value=300_000, min_value=0, description="For all people"
        )
        self.final = g.input("Render Detail in Viewport", "Bool")
        self.material, self.pixels = g.input("Material", "Material"), g.input("Image Size", "Float", default_value=1920)
        self.library, self.tables = (
            g("GeometryNodeObjectInfo", g.input(name, "Object")).node.outputs["Geometry"]
            for name in ("Library", "Tables")
        )
        self.levels, self.joints, self.slots = (g.input(name, "Int") for name in ("Levels", "Joints", "Slots"))

    def build(self) -> Socket:
        g = self.g
        people = self._placed(g("GeometryNodeDeleteGeometry", g.geometry, g.read("hidden", "BOOLEAN")))
        people = g.store(people, "level", "INT", self._level(people))
        first_row = g.integer("MULTIPLY", g.read("person", "INT"), self.joints)
        posed = g.use(skin_group(), self._gaussians(people), self._joint_table(people), first_row)
        if NATIVE:
            posed = g("GeometryNodePointsSetType", posed, named={"Type": "3D Gaussian Splat"})
        return g("GeometryNodeSetMaterial", posed, None, self.material)

    def _table(self, name: str, kind: str, row: Any) -> Socket:
        return self.g.sample(self.tables, kind, self.g.read(name, kind), row)

    def _cycle(self, name: str) -> tuple[list[Socket], Socket]:
        """The two rows of a route or clip that a person is between now, and how far between."""
        g = self.g
        first, count = g.read(f"{name}_first", "INT"), g.read(f"{name}_count", "INT")
        laps = g.math("MULTIPLY_ADD", g.read(f"{name}_rate", "FLOAT"), self.seconds, g.read(f"{name}_start", "FLOAT"))
        along = g.math("MULTIPLY", g.math("FRACT", laps), count)
        steps = (g.math("FLOORED_MODULO", g.math("ADD", g.math("FLOOR", along), step), count) for step in (0, 1))
        return [g.integer("ADD", first, step) for step in steps], g.math("FRACT", along)

    def _between(self, name: str, kind: str, rows: list[Socket], share: Socket) -> Socket:
        return self.g("ShaderNodeMix", share, *(self._table(name, kind, row) for row in rows), data_type=_KINDS[kind])

    def _placed(self, people: Socket) -> Socket:
        """Moves people along their routes. A point that the artist has moved takes its route with it."""
        g, (rows, share) = self.g, self._cycle("route")
        x, y, _ = g.node("ShaderNodeSeparateXYZ", self._between("route_direction", "FLOAT_VECTOR", rows, share))
        heading = g("ShaderNodeCombineXYZ", 0, 0, g.math("ARCTAN2", x, g.math("MULTIPLY", y, -1)))
        way = g.vector(
            "SUBTRACT", self._between("route_point", "FLOAT_VECTOR", rows, share), g.read("home", "FLOAT_VECTOR")
        )
        people = g("GeometryNodeSetPosition", people, None, None, way)
        placing = g("FunctionNodeCombineTransform", g("GeometryNodeInputPosition"), heading, g.read("size", "FLOAT"))
        return g.store(people, "placing", "FLOAT4X4", placing)

    def _level(self, people: Socket) -> Socket:
        """By height in the scene camera's picture, or in the viewport the finest that keeps to the budget."""
        g = self.g
        camera = g("GeometryNodeInputActiveCamera")
        lens = g("GeometryNodeCameraInfo", camera).node.outputs
        eye = g.node("GeometryNodeObjectInfo", camera, transform_space="RELATIVE")[1]
        distance = g.vector("DISTANCE", g("GeometryNodeInputPosition"), eye)
        sensor = g("ShaderNodeSeparateXYZ", lens["Sensor"])
        across = g.math("DIVIDE", g.math("MULTIPLY", distance, sensor), lens["Focal Length"])
        across = g.switch("FLOAT", lens["Is Orthographic"], across, lens["Orthographic Scale"])
        weight = g.math(
            "MULTIPLY", g.math("MULTIPLY", g.read("size", "FLOAT"), g.read("dither", "FLOAT")), self.quality
        )
        scale = g.math("DIVIDE", g.math("MULTIPLY", weight, self.pixels), across)
        each = g.math("DIVIDE", self.budget, g("GeometryNodeAttributeDomainSize", people, component="POINTCLOUD"))
        by_height = by_budget = 0.0
        for level in range(1, 10):
            by_height = g.math("ADD", by_height, g.math("LESS_THAN", scale, self._table("scale_limit", "FLOAT", level)))
            by_budget = g.math("ADD", by_budget, g.math("LESS_THAN", each, self._table("count", "FLOAT", level - 1)))
        rough = g.math("GREATER_THAN", g("GeometryNodeIsViewport"), self.final)
        return g.math("MINIMUM", g.switch("FLOAT", rough, by_height, by_budget), g.math("SUBTRACT", self.levels, 1))

    def _joint_table(self, people: Socket) -> Socket:
        g, (frames, share) = self.g, self._cycle("clip")
        person, joint = g.integer("DIVIDE", self.index, self.joints), g.integer("MODULO", self.index, self.joints)
        rows = [
            g.integer("MULTIPLY_ADD", g.sample(people, "INT", frame, person), self.joints, joint) for frame in frames
        ]
        share = g.sample(people, "FLOAT", share, person)
        shift, turn = (
            self._between("clip_shift", "FLOAT_VECTOR", rows, share),
            self._between("clip_turn", "QUATERNION", rows, share),
        )
        placing = g.sample(people, "FLOAT4X4", g.read("placing", "FLOAT4X4"), person)
        matrix = g("FunctionNodeMatrixMultiply", placing, g("FunctionNodeCombineTransform", shift, turn))
        count = g.integer("MULTIPLY", g("GeometryNodeAttributeDomainSize", people, component="POINTCLOUD"), self.joints)
        return g.store(g("GeometryNodePoints", count), "matrix", "FLOAT4X4", matrix)

    def _gaussians(self, people: Socket) -> Socket:
        """A copy of each person's head and outfit from the library, still at rest."""
        g = self.g
        person, half = g.integer("DIVIDE", self.index, 2), g.integer("MODULO", self.index, 2)

        def own(name: str, kind: str = "INT", row: Socket = person) -> Socket:
            return g.sample(people, kind, g.read(name, kind), row)

        template = g.switch("INT", half, own("head"), own("outfit"))
        section = g.integer("MULTIPLY_ADD", g.integer("MULTIPLY_ADD", template, self.levels, own("level")), 2, half)
        first, last = self._table("bound", "INT", section), self._table("bound", "INT", g.integer("ADD", section, 1))
        count = g.integer("MULTIPLY", g("GeometryNodeAttributeDomainSize", people, component="POINTCLOUD"), 2)
        sections = g.store(g.store(g("GeometryNodePoints", count), "person", "INT", person), "row", "INT", first)
        points, place = g.node("GeometryNodeDuplicateElements", sections, None, g.integer("SUBTRACT", last, first))
        points = g.store(points, "row", "INT", g.integer("ADD", g.read("row", "INT"), place))

        def stored(name: str, kind: str) -> Socket:
            return g.sample(self.library, kind, g.read(name, kind), g.read("row", "INT"))

        owner = g.read("person", "INT")
        size = own("size", "FLOAT", owner)
        copied = {"position": "FLOAT_VECTOR", "rotation": "QUATERNION"}
        for name, kind in (
            copied | {f"joint{k}": "INT" for k in range(4)} | {f"weight{k}": "FLOAT" for k in range(4)}
        ).items():
            points = g.store(points, name, kind, stored(name, kind))
        points = g.store(points, "scale", "FLOAT_VECTOR", g.vector("SCALE", stored("scale", "FLOAT_VECTOR"), size))
        tint = self._table(
            "tint",
            "FLOAT_VECTOR",
            g.integer("MULTIPLY_ADD", own("number", "INT", owner), self.slots, stored("layer", "INT")),
        )
        color = g.vector(
            "MAXIMUM", g.vector("MULTIPLY_ADD", tint, stored("strength", "FLOAT"), stored("srgb", "FLOAT_VECTOR"))
        )
        if not NATIVE:
            points = g.store(points, "radius", "FLOAT", g.math("MULTIPLY", stored("radius", "FLOAT"), size))
        return self._colored(points, color, stored("opacity", "FLOAT"))

    def _colored(self, points: Socket, srgb: Socket, opacity: Socket) -> Socket:
        g = self.g

        def with_opacity(color: Socket) -> Socket:
            return g("FunctionNodeCombineColor", *g.node("ShaderNodeSeparateXYZ", color), opacity)

        linear = g.vector("POWER", g.vector("MULTIPLY_ADD", srgb, (1 / 1.055,) * 3, (0.055 / 1.055,) * 3), (2.4,) * 3)
        points = g.store(points, "albedo", "FLOAT_COLOR", with_opacity(linear))
        if NATIVE:
            harmonic = g.vector("MULTIPLY_ADD", srgb, (1 / SH_ZERO,) * 3, (-0.5 / SH_ZERO,) * 3)
            points = g.store(points, "radiance:base", "FLOAT_COLOR", with_opacity(harmonic))
        return points
