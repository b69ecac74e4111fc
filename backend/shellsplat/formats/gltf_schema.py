"""The parts of glTF's JSON that are read, with their types and defaults."""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct, convert, field

Item = TypeVar("Item")
Index = Annotated[int, Meta(ge=0, lt=1 << 40)]
Pair = tuple[float, float]
Triple = tuple[float, float, float]
Quadruple = tuple[float, float, float, float]
WHITE = (1.0, 1.0, 1.0, 1.0)
REPEAT = 10497
TRIANGLES = 4


class Part(Struct, rename="camel", kw_only=True):
    name: str | None = None
    extensions: dict[str, Any] = field(default_factory=dict)

    def extension(self, name: str, schema: type[Item]) -> Item | None:
        return convert(self.extensions[name], schema) if name in self.extensions else None


class Asset(Part):
    version: str = "2.0"
    generator: str | None = None
    copyright: str | None = None
    extras: Any = None


class Buffer(Part):
    uri: str | None = None


class BufferView(Part):
    buffer: Index
    byte_length: Index
    byte_offset: Index = 0
    byte_stride: Index = 0


class CompressedView(BufferView, kw_only=True):
    count: Index
    mode: Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
    filter: Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL"] = "NONE"


class SparsePart(Part):
    buffer_view: Index
    byte_offset: Index = 0
    component_type: Literal[5121, 5123, 5125] = 5125


class Sparse(Part):
    count: Index
    indices: SparsePart
    values: SparsePart


class Accessor(Part):
    component_type: Literal[5120, 5121, 5122, 5123, 5125, 5126]
    count: Index
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    buffer_view: Index | None = None
    byte_offset: Index = 0
    normalized: bool = False
    sparse: Sparse | None = None


class Image(Part):
    uri: str | None = None
    buffer_view: Index | None = None


class Sampler(Part):
    mag_filter: int = 0
    wrap_s: int = REPEAT
    wrap_t: int = REPEAT


class Texture(Part):
    source: Index | None = None
    sampler: Index | None = None


class TextureUse(Part):
    index: int  # some writers give -1 for none
    tex_coord: int = 0


class TextureTransform(Part):
    offset: Pair = (0, 0)
    rotation: float = 0
    scale: Pair = (1, 1)
    tex_coord: Index | None = None


class MetallicRoughness(Part):
    base_color_factor: Quadruple = WHITE
    base_color_texture: TextureUse | None = None
    metallic_roughness_texture: TextureUse | None = None


class SpecularGlossiness(Part):
    diffuse_factor: Quadruple = WHITE
    diffuse_texture: TextureUse | None = None
    specular_glossiness_texture: TextureUse | None = None


class Transmission(Part):
    transmission_factor: float = 0


class Material(Part):
    pbr_metallic_roughness: MetallicRoughness = field(default_factory=MetallicRoughness)
    normal_texture: TextureUse | None = None
    emissive_texture: TextureUse | None = None
    emissive_factor: Triple = (0, 0, 0)
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: float = 0.5


class Primitive(Part):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: int = -1
    mode: int = TRIANGLES
    targets: list[dict[str, int]] = field(default_factory=list)


class Splatting(Part):
    color_space: str = "srgb_rec709_display"


class Mesh(Part):
    primitives: list[Primitive]
    weights: list[float] = field(default_factory=list)


class Skin(Part):
    joints: Annotated[list[Index], Meta(min_length=1)]
    inverse_bind_matrices: Index | None = None


class Node(Part):
    children: list[Index] = field(default_factory=list)
    mesh: Index | None = None
    skin: Index | None = None
    matrix: Annotated[list[float], Meta(min_length=16, max_length=16)] | None = None
    translation: Triple = (0, 0, 0)
    rotation: Quadruple = (0, 0, 0, 1)
    scale: Triple = (1, 1, 1)
    weights: list[float] = field(default_factory=list)


class Scene(Part):
    nodes: list[Index] = field(default_factory=list)


class Document(Part):
    asset: Asset
    extensions_required: list[str] = field(default_factory=list)
    scene: Index = 0
    scenes: list[Scene] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    meshes: list[Mesh] = field(default_factory=list)
    skins: list[Skin] = field(default_factory=list)
    materials: list[Material] = field(default_factory=list)
    textures: list[Texture] = field(default_factory=list)
    samplers: list[Sampler] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    accessors: list[Accessor] = field(default_factory=list)
    buffer_views: list[BufferView] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)


def item(items: list[Item], index: int, kind: str) -> Item:
    if not 0 <= index < len(items):
        raise ValueError(f"it has no {kind} {index}")
    return items[index]
