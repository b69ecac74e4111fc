"""Node trees written as expressions.

    with g.frame("Raise"):
        raised = g("GeometryNodeSetPosition", Geometry=g.geometry, Offset=(0, 0, 1))

A capitalised keyword feeds the input socket of that name, with underscores for spaces. A lower-case one sets a
property of the node. Operands that have no name of their own, as in maths, go by position.

Every group and material is tagged with a `Recipe`. Raise its version whenever its tree changes: new objects then get
the new tree, and saved ones keep theirs.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy
from bpy.types import GeometryNodeTree, NodeSocket

Socket = NodeSocket
Value = Socket | float | str | tuple[float, ...] | list[Socket] | None  # what may feed an input
_TAG = "shellsplat_recipe"
_COLUMN_WIDTH = 220
_ROW_HEIGHT = 230
_FRAME_GAP = 200
_SOCKET_TYPES = {"FLOAT_VECTOR": "VECTOR", "QUATERNION": "ROTATION", "FLOAT4X4": "MATRIX", "FLOAT_COLOR": "RGBA"}


class Recipe(NamedTuple):
    """What a node group or material was built from."""

    name: str  # one word
    variant: str = ""
    version: int = 0  # 0 in files that predate versions


class Tree:
    def __init__(self, tree: Any) -> None:
        self.tree = tree
        self._frame: Any = None

    def add(self, kind: str, *inputs: Value, named: Mapping[str, Value] | None = None, **keywords: Any) -> Any:
        """A new node. Each input is a socket, a value, or a list of sockets for an input that takes several."""
        node = self.tree.nodes.new(kind)
        node.parent = self._frame
        by_name = dict(named or {})
        for keyword, value in keywords.items():
            if keyword[0].isupper():
                by_name[keyword.replace("_", " ")] = value
            else:
                setattr(node, keyword, value)
        sockets = [socket for socket in node.inputs if socket.enabled]
        for socket, value in zip(sockets, inputs):
            self.feed(socket, value)
        sockets_by_name = {socket.name: socket for socket in reversed(sockets)}
        for name, value in by_name.items():
            self.feed(sockets_by_name[name], value)
        return node

    def node(self, kind: str, *inputs: Value, **keywords: Any) -> list[Socket]:
        """The outputs of a new node, in order."""
        return [socket for socket in self.add(kind, *inputs, **keywords).outputs if socket.enabled]

    def outputs(self, kind: str, *inputs: Value, **keywords: Any) -> dict[str, Socket]:
        """The outputs of a new node, by name."""
        return {socket.name: socket for socket in self.node(kind, *inputs, **keywords)}

    def __call__(self, kind: str, *inputs: Value, **keywords: Any) -> Socket:
        """The first output of a new node."""
        return self.node(kind, *inputs, **keywords)[0]

    def feed(self, socket: Socket, value: Value) -> None:
        for source in value if isinstance(value, list) else [value]:
            if isinstance(source, NodeSocket):
                self.tree.links.new(source, socket)
            elif source is not None:
                socket.default_value = source  # type: ignore[attr-defined]  # only its subclasses have one

    def math(self, operation: str, *inputs: Value) -> Socket:
        return self("ShaderNodeMath", *inputs, operation=operation)

    def vector(self, operation: str, *inputs: Value) -> Socket:
        return self("ShaderNodeVectorMath", *inputs, operation=operation)

    def weighted_sum(self, vectors: Sequence[Socket], weights: Sequence[Socket]) -> Socket:
        total = self.vector("MULTIPLY", vectors[0], weights[0])
        for vector, weight in zip(vectors[1:], weights[1:]):
            total = self.vector("MULTIPLY_ADD", vector, weight, total)
        return total

    @contextmanager
    def frame(self, label: str) -> Iterator[None]:
        """The nodes that are added inside stand in one labelled frame. Frames do not nest."""
        outer = self._frame
        self._frame = self.tree.nodes.new("NodeFrame")
        self._frame.label = label
        try:
            yield
        finally:
            self._frame = outer

    def arrange(self) -> None:
        """Lays the frames out from left to right, and in each the nodes to the left of those that they feed."""
        nodes = [node for node in self.tree.nodes if node.type != "FRAME"]
        depths = dict.fromkeys(nodes, 0)
        links = [(link.from_node, link.to_node) for link in self.tree.links]
        for source, target in 2 * links[::-1]:
            if source.parent == target.parent:
                depths[source] = max(depths[source], depths[target] + 1)
        right = 0
        for frame in dict.fromkeys(node.parent for node in nodes):
            members = [node for node in nodes if node.parent == frame]
            right += _COLUMN_WIDTH * (1 + max(depths[node] for node in members)) + _FRAME_GAP
            rows: Counter[int] = Counter()
            for node in members:
                node.location_absolute = right - _COLUMN_WIDTH * depths[node], -_ROW_HEIGHT * rows[depths[node]]
                rows[depths[node]] += 1
        for node in nodes:
            if node.type == "GROUP_OUTPUT":
                node.location_absolute = right + _COLUMN_WIDTH + _FRAME_GAP, 0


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

    def integer(self, operation: str, *inputs: Value) -> Socket:
        return self("FunctionNodeIntegerMath", *inputs, operation=operation)

    def read(self, name: str, kind: str) -> Socket:
        return self("GeometryNodeInputNamedAttribute", Name=name, data_type=kind)

    def store(
        self, geometry: Socket, name: str, kind: str, value: Value, where: Socket | None = None, domain: str = "POINT"
    ) -> Socket:
        inputs = {"Geometry": geometry, "Selection": where, "Name": name, "Value": value}
        return self("GeometryNodeStoreNamedAttribute", named=inputs, data_type=kind, domain=domain)

    def capture(
        self, geometry: Socket, domain: str = "POINT", /, **fields: tuple[str, Socket]
    ) -> tuple[Socket, dict[str, Socket]]:
        """Evaluates several fields, each given with its data type, in one pass that shares their common parts."""
        node = self.add("GeometryNodeCaptureAttribute", Geometry=geometry, domain=domain)
        for name, (kind, value) in fields.items():
            node.capture_items.new(_SOCKET_TYPES.get(kind, kind), name)
            self.feed(node.inputs[name], value)
        return node.outputs["Geometry"], {name: node.outputs[name] for name in fields}

    def sample(self, geometry: Socket, kind: str, value: Socket, index: Value, domain: str = "POINT") -> Socket:
        return self(
            "GeometryNodeSampleIndex", Geometry=geometry, Value=value, Index=index, data_type=kind, domain=domain
        )

    def switch(self, kind: str, condition: Socket, otherwise: Value, then: Value) -> Socket:
        inputs = {"Switch": condition, "False": otherwise, "True": then}
        return self("GeometryNodeSwitch", named=inputs, input_type=kind)

    def matrix(self, columns: Sequence[Socket]) -> Socket:
        """From three axes and, if there is a fourth column, a translation."""
        entries = {
            f"Column {column} Row {row}": entry
            for column, vector in enumerate(columns, 1)
            for row, entry in enumerate(self.node("ShaderNodeSeparateXYZ", vector), 1)
        }
        return self("FunctionNodeCombineMatrix", named=entries)

    def use(self, group: GeometryNodeTree, *inputs: Value, **keywords: Any) -> Socket:
        return self("GeometryNodeGroup", *inputs, node_tree=group, **keywords)


def recipe_of(block: Any) -> Recipe | None:
    """None for a datablock that is not ours."""
    if block is None or _TAG not in block:
        return None
    name, _, variant = str(block[_TAG]).partition(" ")
    return Recipe(name, variant, block.get(f"{_TAG}_version", 0))


def shared(collection: Any, recipe: Recipe, create: Callable[[], Any]) -> Any:
    """The datablock made from `recipe`, whatever it has been renamed to, or a new one."""
    for block in collection:
        if recipe_of(block) == recipe and block.library is None:
            return block
    block = create()
    block[_TAG] = f"{recipe.name} {recipe.variant}"
    block[f"{_TAG}_version"] = recipe.version
    return block


def group(name: str, build: Callable[[Group], Socket], variant: str = "", version: int = 1) -> GeometryNodeTree:
    def create() -> GeometryNodeTree:
        tree: Any = bpy.data.node_groups.new(f"Shellsplat {name}", "GeometryNodeTree")
        tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
        nodes = Group(tree)
        nodes.add("NodeGroupOutput", Geometry=build(nodes))
        nodes.arrange()
        return tree

    return shared(bpy.data.node_groups, Recipe(name, variant, version), create)


def modifier_of(owner: Any, name: str) -> Any:
    """The modifier of `owner` that runs our group of that name, or None."""
    for modifier in owner.modifiers:
        recipe = recipe_of(modifier.node_group) if modifier.type == "NODES" else None
        if recipe and recipe.name == name:
            return modifier
    return None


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
