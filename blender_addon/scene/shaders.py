"""What colour the artist's materials give a surface, and whether a glTF file can say the same."""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Material

from .nodes import Tree

_BLACK = 0.01  # linear
_GLOWING = ("EMISSION", "BACKGROUND")
_CLEAR = ("BSDF_TRANSPARENT", "HOLDOUT")
_GLASS = ("BSDF_GLASS", "BSDF_REFRACTION")
_GLASS_OPACITY = 0.1
_ROUTING = ("MIX_SHADER", "ADD_SHADER", "GROUP", "GROUP_INPUT", "REROUTE")


def is_exportable(material: Material | None) -> bool:
    """Whether its colour is a constant, an image or a colour attribute, or their product, under one plain shader."""
    if material is None or not _uses_nodes(material):
        return True
    output = _output(material)
    shader = _source(output.inputs["Surface"]) if output else None
    if shader is None:
        return True
    if shader.type != "BSDF_PRINCIPLED":
        return _is_glowing_image(output.inputs["Surface"])
    color = _color_input(shader)
    is_plain = _is_image(_source(color)) or (color.name == "Base Color" and _is_plain_color(color))
    return is_plain and _is_plain_alpha(shader.inputs["Alpha"])


def is_unlit(material: Material) -> bool:
    """Whether it only glows."""
    shaders = [shader for shader in _shaders(material.node_tree) if shader.type not in _CLEAR]
    return all(shader.type in _GLOWING or _color_input(shader).name == "Emission Color" for shader in shaders)


def may_be_clear(material: Material) -> bool:
    return any(shader.type in _CLEAR or _alpha(shader) != 1 for shader in _shaders(material.node_tree))


def glowing(material: Material, as_alpha: bool) -> Material:
    """A copy that emits its colour times its alpha, or that alpha alone."""
    twin: Any = material.copy()
    twin.animation_data_clear()
    _make_glow(twin.node_tree, as_alpha)
    for link in _output(twin).inputs["Displacement"].links:
        twin.node_tree.links.remove(link)
    surface = _output(twin).inputs["Surface"]
    if as_alpha and surface.links[0].from_socket.type != "SHADER":
        Tree(twin.node_tree).feed(surface, Tree(twin.node_tree)("ShaderNodeEmission"))
    return twin


def empty_material() -> tuple[Any, Tree]:
    made: Any = bpy.data.materials.new("Baked")
    if made.node_tree is None:
        made.use_nodes = True
    made.node_tree.nodes.clear()
    return made, Tree(made.node_tree)


def _make_glow(tree: Any, as_alpha: bool) -> None:
    t = Tree(tree)
    for node in list(tree.nodes):
        if node.type == "GROUP" and node.node_tree:
            node.node_tree = node.node_tree.copy()
            _make_glow(node.node_tree, as_alpha)
        elif _is_shader(node):
            color = None if as_alpha or node.type in _CLEAR else _value(_color_input(node))
            glow = t("ShaderNodeEmission", color, 0.0 if node.type in _CLEAR else _alpha(node))
            for socket in [link.to_socket for link in node.outputs[0].links]:
                t.feed(socket, glow)
        if as_alpha and node.type == "MIX_SHADER":
            for socket in node.inputs[1:]:
                if socket.is_linked and socket.links[0].from_socket.type != "SHADER":
                    t.feed(socket, t("ShaderNodeEmission"))


def _uses_nodes(material: Material) -> bool:
    """From Blender 5.0 every material does, and asking is deprecated."""
    return material.node_tree is not None and (bpy.app.version >= (5, 0) or material.use_nodes)


def _output(material: Any) -> Any:
    return material.node_tree.get_output_node("CYCLES")


def _shaders(tree: Any) -> Iterator[Any]:
    """Those that feed something, in its groups too."""
    for node in tree.nodes:
        if node.type == "GROUP" and node.node_tree:
            yield from _shaders(node.node_tree)
        elif _is_shader(node):
            yield node


def _is_shader(node: Any) -> bool:
    gives_shader = bool(node.outputs) and node.outputs[0].type == "SHADER" and node.outputs[0].is_linked
    has_color = node.type in _CLEAR or any(socket.type == "RGBA" for socket in node.inputs)
    return gives_shader and has_color and node.type not in _ROUTING


def _color_input(shader: Any) -> Any:
    color = next(socket for socket in shader.inputs if socket.type == "RGBA")
    if shader.type == "BSDF_PRINCIPLED" and not color.is_linked and max(color.default_value[:3]) < _BLACK:
        return shader.inputs["Emission Color"] if _value(shader.inputs["Emission Strength"]) else color
    return color


def _alpha(shader: Any) -> Any:
    if shader.type == "BSDF_PRINCIPLED":
        return _value(shader.inputs["Alpha"])
    return _GLASS_OPACITY if shader.type in _GLASS else 1.0


def _value(socket: Any) -> Any:
    """What feeds an input: another socket, or a constant."""
    if socket.is_linked:
        return socket.links[0].from_socket
    return tuple(socket.default_value) if socket.type == "RGBA" else socket.default_value


def _source(socket: Any) -> Any:
    return socket.links[0].from_node if socket.is_linked else None


def _is_image(node: Any) -> bool:
    """Whether it lays one ordinary image on the mesh by its UVs."""
    if node is None or node.type != "TEX_IMAGE" or node.mute or node.image is None or node.projection != "FLAT":
        return False
    mapping = _source(node.inputs["Vector"])
    is_ordinary = node.image.source in ("FILE", "GENERATED") and not node.image.is_float
    return is_ordinary and (mapping is None or mapping.type == "UVMAP")


def _is_glowing_image(socket: Any) -> bool:
    """As scans have it: by itself or through an Emission, which the glTF importer shows to the camera alone."""
    node = _source(socket)
    if node and node.type == "MIX_SHADER" and all(each.is_linked for each in node.inputs):
        factor, other, seen = node.inputs
        is_for_camera = _value(factor).name == "Is Camera Ray" and _source(other).type == "BSDF_TRANSPARENT"
        return is_for_camera and _source(seen).type == "EMISSION" and _is_glowing_image(seen)
    if node and node.type == "EMISSION" and _value(node.inputs["Strength"]) == 1:
        return _is_image(_source(node.inputs["Color"]))
    return _is_image(node)


def _is_plain_color(socket: Any) -> bool:
    node = _source(socket)
    if node is None or node.type != "MIX":
        is_color = node is not None and socket.links[0].from_socket.name == "Color"
        return node is None or (is_color and (_is_image(node) or node.type == "VERTEX_COLOR"))
    factor, *colors = (each for each in node.inputs if each.enabled)
    is_product = (node.data_type, node.blend_type, _value(factor), node.mute) == ("RGBA", "MULTIPLY", 1, False)
    kinds = {_source(color) and _source(color).type for color in colors}
    return is_product and len(kinds) == len(colors) and "MIX" not in kinds and all(map(_is_plain_color, colors))


def _is_plain_alpha(socket: Any) -> bool:
    return not socket.is_linked or _is_image(_source(socket))
