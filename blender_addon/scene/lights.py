"""The light that the Shellsplat renderer takes from a scene: its sun lamps, and the plain colour of its world."""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, World

from ..errors import Failure

_DIM_SKY = 0.1  # the radiance under which a sky alone leaves people nearly black
_CONSTANTS = {"RGB", "VALUE"}  # types of nodes


class Sky(NamedTuple):
    color: list[float]  # linear RGB
    is_plain: bool  # otherwise nodes compute the true colour, and this one only stands in for it


def sky(world: World | None) -> Sky:
    if world is None:
        return Sky([0.0, 0.0, 0.0], True)
    tree: Any = world.node_tree
    output = tree and tree.get_output_node("ALL")
    if not output:
        return Sky(list(world.color[:]), True)
    shader = _source(output.inputs["Surface"]).node
    if shader.type != "BACKGROUND":
        return Sky([0.0, 0.0, 0.0], True) if shader == output else Sky(list(world.color[:]), False)
    (color, has_color), (strength, has_strength) = (_value(shader.inputs[name]) for name in ("Color", "Strength"))
    return Sky((color * strength).tolist(), has_color and has_strength)


def lighting(depsgraph: Depsgraph) -> dict[str, Any]:
    """Refuses a scene whose light comes from what the renderer leaves out."""
    assert depsgraph.scene
    ambient = sky(depsgraph.scene.world)
    suns = []
    colors = []
    for instance in depsgraph.object_instances:
        lamp: Any = instance.object
        if lamp.type == "LIGHT" and lamp.data.type == "SUN":
            suns.append(np.array(instance.matrix_world)[:3, 2].tolist())
            colors.append(_irradiance(lamp.data))
    if not suns and (max(ambient.color) < _DIM_SKY or not ambient.is_plain) and (message := omissions(depsgraph)):
        raise Failure(f"{message}, so nothing would light the avatars. Add a sun, or turn off Use Scene Lights")
    return {"ambient": ambient.color, "suns": suns, "colors": colors}


def omissions(depsgraph: Depsgraph) -> str:
    """A sentence on the lamps and the world that the picture lacks, if there are any."""
    scene: Any = depsgraph.scene
    left_out = []
    if scene.shellsplat.lit:
        objects: Any = (instance.object for instance in depsgraph.object_instances)
        kinds = {each.data.type for each in objects if each.type == "LIGHT"} - {"SUN"}
        left_out += [f"{kind.lower()} lamps" for kind in sorted(kinds)]
    if (scene.shellsplat.lit or not scene.render.film_transparent) and not sky(scene.world).is_plain:
        left_out.append("the world's textures and other nodes")
    return f"The Shellsplat renderer leaves out {' and '.join(left_out)}" if left_out else ""


def _irradiance(sun: Any) -> list[float]:
    tint = sun.temperature_color if sun.use_temperature else (1, 1, 1)
    return (np.multiply(sun.color, tint) * sun.energy * 2**sun.exposure).tolist()


def _source(socket: Any) -> Any:
    """The output that feeds an input through any reroutes, or else the input itself."""
    links = [link for link in socket.links if link.is_valid and not link.is_muted]
    if not links:
        return socket
    return _source(links[0].from_node.inputs[0]) if links[0].from_node.type == "REROUTE" else links[0].from_socket


def _value(socket: Any) -> tuple[Any, bool]:
    """An input's value as RGB, and whether that is the true one."""
    source = _source(socket)
    is_constant = source == socket or (source.node.type in _CONSTANTS and not source.node.mute)
    return np.resize(np.array((source if is_constant else socket).default_value), 3), is_constant
