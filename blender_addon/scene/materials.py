"""How Cycles and EEVEE draw Gaussians.

Blender 5.3 draws them itself. Earlier versions show plain points in the viewport, and render each Gaussian as a
quad in its own plane that fades towards the rim.
"""

from typing import Any

import bpy

from . import nodes
from .clouds import NATIVE
from .nodes import Group, Socket, Tree

_REACH = 2.6  # standard deviations from a quad's centre to its sides
_OWN_SURFACE = 0.025  # metres within which Gaussians are taken as one surface, which does not shadow itself
_BOUNCES = 256


def material(lit: bool, native: bool) -> Any:
    name = "Shellsplat Lit" if lit else "Shellsplat Unlit"

    def create() -> Any:
        made: Any = bpy.data.materials.new(name)
        if made.node_tree is None:
            made.use_nodes = True
        made.surface_render_method = "DITHERED"  # blending does not sort, so the inside would show through
        if hasattr(made, "cycles"):
            made.cycles.emission_sampling = "NONE"
        made.node_tree.nodes.clear()
        tree = Tree(made.node_tree)
        tree.node("ShaderNodeOutputMaterial", _surface(tree, lit, native))
        tree.arrange()
        return made

    return nodes.shared(bpy.data.materials, nodes.Recipe("Material", f"{lit} {native}", 1), create)


def _surface(t: Tree, lit: bool, native: bool) -> Socket:
    color, _, _, opacity = t.node("ShaderNodeAttribute", attribute_name="albedo")
    shader = t("ShaderNodeBsdfDiffuse" if lit else "ShaderNodeEmission", color)
    alpha: Any = 1.0
    if not native:
        corner = t.node("ShaderNodeAttribute", attribute_name="corner")[1]
        falloff = t.math("EXPONENT", t.math("MULTIPLY", t.vector("DOT_PRODUCT", corner, corner), -0.5))
        alpha = t.math("MULTIPLY", opacity, falloff)
    if lit:
        ray = t("ShaderNodeLightPath").node.outputs
        far = t.math("GREATER_THAN", ray["Ray Length"], _OWN_SURFACE)
        alpha = t.math("MULTIPLY", alpha, t.math("MAXIMUM", far, ray["Is Camera Ray"]))
    return shader if native and not lit else t("ShaderNodeMixShader", alpha, t("ShaderNodeBsdfTransparent"), shader)


def _quads(g: Group) -> Socket:
    quad = g("GeometryNodeMeshGrid", 2 * _REACH, 2 * _REACH, 2, 2)
    quad = g.store(quad, "corner", "FLOAT_VECTOR", g("GeometryNodeInputPosition"))
    placing = {"Instance": quad, "Rotation": g.read("rotation", "QUATERNION"), "Scale": g.read("scale", "FLOAT_VECTOR")}
    quads = g("GeometryNodeInstanceOnPoints", g.geometry, named=placing)
    for unused in ("joint*", "weight*", "rotation", "scale", "layer", "shell", "row", "person"):
        quads = _without(g, quads, unused)
    quads = g(
        "GeometryNodeSetMaterial", g("GeometryNodeRealizeInstances", quads), None, g.input("Material", "Material")
    )
    # The points stay, too small to see, for the Shellsplat engine to read.
    return g("GeometryNodeJoinGeometry", [quads, g("GeometryNodeSetPointRadius", g.geometry, None, 0.0)])


def _without(g: Group, geometry: Socket, pattern: str) -> Socket:
    removed = g("GeometryNodeRemoveAttribute", geometry, named={"Name": pattern})
    if hasattr(removed.node, "pattern_mode"):
        removed.node.pattern_mode = "WILDCARD"
    else:
        removed.node.inputs["Pattern Mode"].default_value = "Wildcard"
    return removed


def apply(owner: Any, scene: Any, lit: bool, native: bool) -> None:
    """Gives a point-cloud object its look. A material of the artist's own is kept."""
    slots = owner.data.materials
    if not slots:
        slots.append(None)
    if slots[0] is None or nodes.recipe_of(slots[0]):
        slots[0] = material(lit, native)
    if crowd := nodes.modifier_of(owner, "Crowd"):
        nodes.set_input(crowd, "Material", slots[0])
    modifier = nodes.modifier_of(owner, "Look")
    if native:
        if modifier:
            owner.modifiers.remove(modifier)
    else:
        if modifier is None:
            modifier = owner.modifiers.new("Look", "NODES")
            modifier.node_group, modifier.show_viewport = nodes.group("Look", _quads), False
        nodes.set_input(modifier, "Material", slots[0])
    if (lit or not native) and hasattr(scene, "cycles"):  # with Cycles' own limits, overlaps come out black and grainy
        scene.cycles.transparent_max_bounces = max(scene.cycles.transparent_max_bounces, _BOUNCES)
        scene.cycles.min_transparent_bounces = max(scene.cycles.min_transparent_bounces, _BOUNCES // 4)


def reveal(screen: Any) -> None:
    """Solid shading shows plain points in grey, so viewports in it go over to Material Preview."""
    for area in screen.areas if screen and not NATIVE else ():
        if area.type == "VIEW_3D" and area.spaces.active.shading.type == "SOLID":
            area.spaces.active.shading.type = "MATERIAL"
