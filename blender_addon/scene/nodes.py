"""Node trees written as expressions."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import bpy

Socket = Any
_TAG = "shellsplat_recipe"


class Tree:
    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def node(self, kind: str, *inputs: Any, named: dict[str, Any] | None = None, **settings: Any) -> list[Socket]:
        """Adds a node and returns its outputs. Inputs are sockets or values, in order; None skips one."""
        node = self.tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        sockets = [socket for socket in node.inputs if socket.enabled]
        for socket, value in zip(sockets, inputs):
            self.feed(socket, value)
        for name, value in (named or {}).items():
            self.feed(next(socket for socket in sockets if socket.name == name), value)
        return [socket for socket in node.outputs if socket.enabled]

    def __call__(self, kind: str, *inputs: Any, **settings: Any) -> Socket:
        """The first output of a new node."""
        return self.node(kind, *inputs, **settings)[0]

    def feed(self, socket: Socket, value: Any) -> None:
        for source in value if isinstance(value, list) else [value]:
            if isinstance(source, bpy.types.NodeSocket):
                self.tree.links.new(source, socket)
            elif source is not None:
                socket.default_value = source

    def math(self, operation: str, *inputs: Any) -> Socket:
        return self("ShaderNodeMath", *inputs, operation=operation)

    def vector(self, operation: str, *inputs: Any) -> Socket:
        return self("ShaderNodeVectorMath", *inputs, operation=operation)

    def arrange(self) -> None:
        """Lays the nodes out in columns, each to the left of those it feeds."""
        columns = dict.fromkeys(self.tree.nodes, 0)
        links = [(link.from_node, link.to_node) for link in self.tree.links]
        for _ in range(2):
            for source, target in reversed(links):
                columns[source] = max(columns[source], columns[target] + 1)
        rows: Counter[int] = Counter()
        for node, column in columns.items():
            node.location = -220 * column, -230 * rows[column]
            rows[column] += 1


class Group(Tree):
    """A geometry node group whose first input is `geometry`."""

    def __init__(self, tree: Any) -> None:
        super().__init__(tree)
        self._inputs = tree.nodes.new("NodeGroupInput")
        self.geometry = self.input("Geometry", "Geometry")

    def input(self, name: str, kind: str, **settings: Any) -> Socket:
        item = self.tree.interface.new_socket(name, in_out="INPUT", socket_type=f"NodeSocket{kind}")
        for setting, value in settings.items():
            setattr(item, setting, value)
        return self._inputs.outputs[name]

    def integer(self, operation: str, *inputs: Any) -> Socket:
        return self("FunctionNodeIntegerMath", *inputs, operation=operation)

    def read(self, name: str, kind: str) -> Socket:
        return self("GeometryNodeInputNamedAttribute", name, data_type=kind)

    def store(self, geometry: Socket, name: str, kind: str, value: Any, where: Socket = None) -> Socket:
        return self("GeometryNodeStoreNamedAttribute", geometry, where, name, value, data_type=kind)

    def sample(self, geometry: Socket, kind: str, value: Socket, index: Any) -> Socket:
        return self("GeometryNodeSampleIndex", geometry, value, index, data_type=kind)

    def switch(self, kind: str, condition: Socket, otherwise: Any, then: Any) -> Socket:
        return self("GeometryNodeSwitch", condition, otherwise, then, input_type=kind)

    def use(self, group: Any, *inputs: Any) -> Socket:
        return self("GeometryNodeGroup", *inputs, node_tree=group)


def shared(collection: Any, recipe: str, create: Callable[[], Any]) -> Any:
    """The datablock made from `recipe`, whatever it has been renamed to, or a new one."""
    for block in collection:
        if block.get(_TAG) == recipe and block.library is None:
            return block
    block = create()
    block[_TAG] = recipe
    return block


def recipe_of(block: Any) -> str:
    return str(block.get(_TAG, "")) if block else ""


def group(name: str, build: Callable[[Group], Socket], variant: str = "") -> Any:
    def create() -> Any:
        tree: Any = bpy.data.node_groups.new(f"Shellsplat {name}", "GeometryNodeTree")
        tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
        nodes = Group(tree)
        nodes.node("NodeGroupOutput", build(nodes))
        nodes.arrange()
        return tree

    return shared(bpy.data.node_groups, f"{name} {variant}", create)


def modifier_of(owner: Any, name: str) -> Any:
    """The modifier of `owner` that runs our group of that name, or None."""
    modifiers = (modifier for modifier in owner.modifiers if modifier.type == "NODES")
    return next((each for each in modifiers if recipe_of(each.node_group).partition(" ")[0] == name), None)


def input_slot(modifier: Any, name: str) -> tuple[Any, str]:
    """The owner and property of a modifier's input, which moved in Blender 5.2."""
    identifier = modifier.node_group.interface.items_tree[name].identifier
    if hasattr(modifier, "properties"):
        return getattr(modifier.properties.inputs, identifier), "value"
    return modifier, f'["{identifier}"]'


def get_input(modifier: Any, name: str) -> Any:
    owner, path = input_slot(modifier, name)
    return owner.path_resolve(path)


def set_input(modifier: Any, name: str, value: Any) -> None:
    owner, path = input_slot(modifier, name)
    if owner is modifier:
        modifier[path[2:-2]] = value
    else:
        owner.value = value
    modifier.id_data.update_tag()
