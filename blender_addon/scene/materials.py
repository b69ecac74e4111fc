"""How Cycles and EEVEE draw Gaussians.

Blender 5.3 draws them itself. Earlier versions show plain points in the viewport, and render each Gaussian as a
quad that fades towards the rim. It lies in the Gaussian's own plane, or for a scan's, which are not flat, in the
section that the scene's camera sees.
"""

from typing import Any, cast

import bpy
from bpy.types import Material, NodesModifier, Object, Scene, Screen, SpaceView3D

from . import clouds, nodes
from .nodes import Group, Socket, Tree, Value

_MATERIAL_VERSION = 3
_FIRST_WITH_EEVEE_OUTPUT = 2
_FIRST_WITH_GIVEN_NORMALS = 3
_LOOK_VERSION = 2
_NORMALS_VERSION = 2
_GIVEN_NORMALS = "The normal of an imported person's surface, where there is one"  # a frame's label
_FOR_EEVEE = "The same for EEVEE, whose shadows have no ray length"  # a frame's label
_REACH = 2.6  # standard deviations from a quad's centre to its sides
_SAME_SURFACE = 0.025  # metres within which Gaussians are taken as one surface, which does not shadow itself
_SQUARELY_LIT = 0.8  # the cosine above which splats hardly shade their neighbours
_MOST_BOUNCES = 256  # with Cycles' usual limits, overlaps come out black and grainy
_LEAST_BOUNCES = 64
_UNUSED_BY_QUADS = (
    *("rotation", "scale", "layer", "shell", "piece", "row", "triangle", "height_step", "person"),
    *(f"height{corner}" for corner in range(3)),
    *(f"{name}{k}" for name in ("joint", "weight") for k in range(4)),
    *clouds.LOOKS,
    "mirrored",
)


def material(lit: bool, native: bool) -> Material:
    return nodes.shared(bpy.data.materials, _recipe(lit, native), lambda: _new_material(lit, native))


def _recipe(lit: bool, native: bool) -> nodes.Recipe:
    return nodes.Recipe("Material", f"{lit} {native}", _MATERIAL_VERSION)


def _new_material(lit: bool, native: bool) -> Material:
    made: Any = bpy.data.materials.new("Shellsplat Lit" if lit else "Shellsplat Unlit")
    if made.node_tree is None:
        made.use_nodes = True
    made.surface_render_method = "DITHERED"  # blending does not sort, so the inside would show through
    if hasattr(made, "cycles"):
        made.cycles.emission_sampling = "NONE"
        made.cycles.use_bump_map_correction = False  # it darkens Gaussians that do not lie along their normals
    made.node_tree.nodes.clear()
    tree = Tree(made.node_tree)
    surface = _surface(tree, lit, native)
    tree.add("ShaderNodeOutputMaterial", Surface=surface)
    if lit:
        made.displacement_method = "DISPLACEMENT"
        with tree.frame(_FOR_EEVEE):
            _add_eevee_output(tree, surface, native)
    tree.arrange()
    return made


def _surface(t: Tree, lit: bool, native: bool) -> Socket:
    with t.frame("Colour"):
        albedo = t.outputs("ShaderNodeAttribute", attribute_name="albedo")
        shader = t("ShaderNodeBsdfDiffuse" if lit else "ShaderNodeEmission", Color=albedo["Color"])
    if lit:
        with t.frame(_GIVEN_NORMALS):
            given = t.vector("NORMALIZE", _world_normal(t, "shading_normal"))
            is_missing = t.math("LESS_THAN", t.vector("LENGTH", given), 0.5)
            own = t.outputs("ShaderNodeNewGeometry")["Normal"]
            t.feed(cast(Any, shader.node).inputs["Normal"], t.vector("MULTIPLY_ADD", own, is_missing, given))
    alpha: Value = 1.0
    if not native:
        with t.frame("The Gaussian falloff"):
            corner = t.outputs("ShaderNodeAttribute", attribute_name="corner")["Vector"]
            falloff = t.math("EXPONENT", t.math("MULTIPLY", t.vector("DOT_PRODUCT", corner, corner), -0.5))
            alpha = t.math("MULTIPLY", albedo["Alpha"], falloff)
    if lit:
        with t.frame("No shadows from the same surface"):
            ray = t.outputs("ShaderNodeLightPath")
            is_far = t.math("GREATER_THAN", ray["Ray Length"], _SAME_SURFACE)
            alpha = t.math("MULTIPLY", alpha, t.math("MAXIMUM", is_far, ray["Is Camera Ray"]))
    return shader if native and not lit else t("ShaderNodeMixShader", alpha, t("ShaderNodeBsdfTransparent"), shader)


def _world_normal(t: Tree, attribute: str) -> Socket:
    normal = t.outputs("ShaderNodeAttribute", attribute_name=attribute)["Vector"]
    return t("ShaderNodeVectorTransform", normal, convert_from="OBJECT", convert_to="WORLD")


def _add_eevee_output(t: Tree, surface: Socket, native: bool) -> None:
    """Quads cast their shadows from further back.

    Splats cannot be displaced, so those that are lit at a slant cast none: the body's far side does it for them.
    """
    is_shadow = t.outputs("ShaderNodeLightPath")["Is Shadow Ray"]
    to_light = t.outputs("ShaderNodeNewGeometry")["Incoming"]
    if native:
        cosine = t.vector("DOT_PRODUCT", t.vector("NORMALIZE", _world_normal(t, "outward")), to_light)
        is_slanted = t.math("MULTIPLY", t.math("GREATER_THAN", cosine, 0), t.math("LESS_THAN", cosine, _SQUARELY_LIT))
        is_skipped = t.math("MULTIPLY", is_shadow, is_slanted)
        surface = t("ShaderNodeMixShader", is_skipped, surface, t("ShaderNodeBsdfTransparent"))
        t.add("ShaderNodeOutputMaterial", Surface=surface, target="EEVEE")
    else:
        setback = t.vector("MULTIPLY", to_light, t.math("MULTIPLY", is_shadow, -_SAME_SURFACE))
        t.add("ShaderNodeOutputMaterial", Surface=surface, Displacement=setback, target="EEVEE")


def _is_replaceable(present: Material | None, lit: bool, native: bool) -> bool:
    """Whether it is one of ours for another lighting, Blender or release, which the artist has not changed."""
    recipe = nodes.recipe_of(present)
    if present is None or recipe is None or recipe == _recipe(lit, native):
        return present is None
    was_lit, was_native = (word == "True" for word in recipe.variant.partition(" ")[::2])
    stock: Any = _new_material(was_lit, was_native)
    for frame, since in ((_FOR_EEVEE, _FIRST_WITH_EEVEE_OUTPUT), (_GIVEN_NORMALS, _FIRST_WITH_GIVEN_NORMALS)):
        added = [node for node in stock.node_tree.nodes if node.parent and node.parent.label == frame]
        for node in added if recipe.version < since else ():
            stock.node_tree.nodes.remove(node)
    try:
        return _content(present) == _content(stock)
    finally:
        bpy.data.materials.remove(stock)


def _content(shading: Any) -> list[str]:
    """Its nodes, and what feeds them."""

    def feed(socket: Any) -> object:
        if socket.is_linked:
            return socket.links[0].from_node.type
        value = getattr(socket, "default_value", None)
        return tuple(value) if value is not None and hasattr(value, "__len__") else value

    shaders = (node for node in shading.node_tree.nodes if node.type != "FRAME")
    return sorted(repr((node.type, [feed(socket) for socket in node.inputs if socket.enabled])) for node in shaders)


def _quads(g: Group) -> Socket:
    shading = g.input("Material", "Material")
    with g.frame("A quad for each point"):
        quad = g("GeometryNodeMeshGrid", Size_X=2 * _REACH, Size_Y=2 * _REACH, Vertices_X=2, Vertices_Y=2)
        quads = g(
            "GeometryNodeInstanceOnPoints",
            Points=_with_shading_normals(g),
            Instance=g.store(quad, "corner", "FLOAT_VECTOR", g("GeometryNodeInputPosition")),
            Rotation=g.read("rotation", "QUATERNION"),
            Scale=g.read("scale", "FLOAT_VECTOR"),
        )
    with g.frame("A scan's quads cut through their Gaussians where those are densest along the camera's rays"):
        quads = _facing_the_camera(g, quads)
    with g.frame("Without what no shader reads"):
        for name in _UNUSED_BY_QUADS:
            quads = g("GeometryNodeRemoveAttribute", Geometry=quads, Name=name)
    with g.frame("The points stay, too small to see, for the Shellsplat engine to read"):
        quads = g("GeometryNodeSetMaterial", Geometry=g("GeometryNodeRealizeInstances", quads), Material=shading)
        return g("GeometryNodeJoinGeometry", [quads, g("GeometryNodeSetPointRadius", Points=g.geometry, Radius=0.0)])


def _facing_the_camera(g: Group, quads: Socket) -> Socket:
    """In a quad's own space its Gaussian is a sphere, so there the quad turns square to the line of sight."""
    camera = g("GeometryNodeInputActiveCamera")
    place = g.outputs("GeometryNodeObjectInfo", Object=camera, transform_space="RELATIVE")
    backward = g("FunctionNodeRotateVector", Vector=(0, 0, 1), Rotation=place["Rotation"])
    to_eye = g.vector("SUBTRACT", place["Location"], g("GeometryNodeInputPosition"))
    sight = g.switch("VECTOR", g.outputs("GeometryNodeCameraInfo", Camera=camera)["Is Orthographic"], to_eye, backward)
    unturn = g("FunctionNodeInvertRotation", g.read("rotation", "QUATERNION"))
    own = g.vector("DIVIDE", g("FunctionNodeRotateVector", sight, unturn), g.read("scale", "FLOAT_VECTOR"))
    turn = g("FunctionNodeAlignRotationToVector", Vector=own, axis="Z")
    transform = g("FunctionNodeMatrixMultiply", g("GeometryNodeInstanceTransform"), turn)
    is_solid = g.math("MAXIMUM", g.read("uncompensated", "BOOLEAN"), _has_normal(g))
    return g("GeometryNodeSetInstanceTransform", Instances=quads, Selection=is_solid, Transform=transform)


def _has_normal(g: Group) -> Socket:
    return g.math("GREATER_THAN", g.vector("LENGTH", g.read("own_normal", "FLOAT_VECTOR")), 0)


def _posed(g: Group, own: Socket) -> Socket:
    """A direction in a point's own frame, in the object's."""
    turned = g("FunctionNodeRotateVector", Vector=own, Rotation=g.read("rotation", "QUATERNION"))
    return g.vector("SCALE", turned, g.math("MULTIPLY_ADD", g.read("mirrored", "BOOLEAN"), -2, 1))


def _with_shading_normals(g: Group) -> Socket:
    """Zero for points that have no normal. A cloud in which none has one gets no attribute."""
    own = g.outputs("GeometryNodeInputNamedAttribute", Name="own_normal", data_type="FLOAT_VECTOR")
    stored = g.store(g.geometry, "shading_normal", "FLOAT_VECTOR", _posed(g, own["Attribute"]))
    return g.switch("GEOMETRY", g.sample(g.geometry, "BOOLEAN", own["Exists"], 0), g.geometry, stored)


def _outward(g: Group) -> Socket:
    """EEVEE's shaders cannot read a splat's rotation, and its own normal always faces the viewer."""
    own = g.switch("VECTOR", _has_normal(g), (0, 0, 1), g.read("own_normal", "FLOAT_VECTOR"))
    return g.store(_with_shading_normals(g), "outward", "FLOAT_VECTOR", _posed(g, own))


def apply(owner: Object, scene: Scene, lit: bool, native: bool) -> None:
    """Gives a point-cloud object its look. A material that the artist has made or changed is kept."""
    slots: Any = clouds.data_of(owner).materials
    if not slots:
        slots.append(None)
    if _is_replaceable(slots[0], lit, native):
        slots[0] = material(lit, native)
    if crowd := nodes.modifier_of(owner, "Crowd"):
        nodes.set_input(crowd, "Material", slots[0])
    look = nodes.modifier_of(owner, "Look")
    if native and look:
        owner.modifiers.remove(look)
    normals = nodes.modifier_of(owner, "Normals")
    if normals and not (lit and native):
        owner.modifiers.remove(normals)
    if lit and native:
        normals = normals or cast(NodesModifier, owner.modifiers.new("Normals", "NODES"))
        normals.node_group = nodes.group("Normals", _outward, version=_NORMALS_VERSION)
    if not native:
        _apply_look(owner, look, slots[0])
    if (lit or not native) and (cycles := getattr(scene, "cycles", None)):
        cycles.transparent_max_bounces = max(cycles.transparent_max_bounces, _MOST_BOUNCES)
        cycles.min_transparent_bounces = max(cycles.min_transparent_bounces, _LEAST_BOUNCES)


def _apply_look(owner: Object, look: NodesModifier | None, shading: Material) -> None:
    if look is None:
        look = cast(NodesModifier, owner.modifiers.new("Look", "NODES"))
        look.show_viewport = False
    chosen = nodes.get_input(look, "Material") if look.node_group else None
    wanted = nodes.group("Look", _quads, version=_LOOK_VERSION)
    if nodes.recipe_of(look.node_group) != nodes.recipe_of(wanted):
        look.node_group = wanted
    is_artists = chosen is not None and nodes.recipe_of(chosen) is None and nodes.recipe_of(shading) is not None
    nodes.set_input(look, "Material", chosen if is_artists else shading)


def reveal(screen: Screen | None) -> None:
    """Solid shading shows plain points in grey, so viewports in it go over to Material Preview."""
    for area in screen.areas if screen and not clouds.NATIVE else ():
        space = area.spaces.active
        if isinstance(space, SpaceView3D) and space.shading.type == "SOLID":
            space.shading.type = "MATERIAL"
