"""The colour that a glTF material gives a surface."""

import io
import math

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.formats import gltf_schema as schema
from shellsplat.formats.gltf_file import GltfFile
from shellsplat.formats.gltf_schema import item
from shellsplat.formats.textured_mesh import MeshMaterial, Pictures, Texture, Wrap

_WRAPS = {33071: Wrap.CLAMP, 33648: Wrap.MIRROR}
_NEAREST = 9728
_BLACK = 0.01  # linear
_TRIMESH_GREY = (0.4, 0.4, 0.4, 1)  # its default, which it leaves in to darken a texture
_GLASS = 0.9  # of what a material transmits, the share that is let through


def read_material(
    file: GltfFile, pictures: Pictures, primitive: schema.Primitive, count: int
) -> tuple[MeshMaterial, Array | None]:
    """A primitive's material, and the coordinates of its `count` vertices in the texture."""
    if primitive.material < 0:
        return MeshMaterial(), None
    material = item(file.document.materials, primitive.material, "material")
    metal = material.pbr_metallic_roughness
    color = metal.base_color_factor
    use = metal.base_color_texture
    roughness = metal.metallic_roughness_texture
    if use and color == _TRIMESH_GREY and "trimesh" in (file.document.asset.generator or ""):
        color = schema.WHITE
    if gloss := material.extension("KHR_materials_pbrSpecularGlossiness", schema.SpecularGlossiness):
        color = gloss.diffuse_factor
        use = gloss.diffuse_texture
        roughness = gloss.specular_glossiness_texture
    has_no_color = max(color[:3]) < _BLACK or (use is None and material.emissive_texture is not None)
    only_emits = has_no_color and max(material.emissive_factor) > _BLACK
    if only_emits:
        color = (*material.emissive_factor, color[3])
        use = material.emissive_texture
    glass = material.extension("KHR_materials_transmission", schema.Transmission) or schema.Transmission()
    is_glass = glass.transmission_factor > 0 and material.alpha_mode == "OPAQUE"
    if is_glass:
        color = (*color[:3], 1 - _GLASS * glass.transmission_factor)

    uvs = _uvs(file, primitive, use, count) if use and use.index >= 0 else None
    result = MeshMaterial(
        name=material.name or "",
        color=tuple(np.nan_to_num(color).clip(0, 1).tolist()),
        texture=_texture(file, pictures, use.index) if use and uvs is not None else None,
        is_opaque=material.alpha_mode == "OPAQUE" and not is_glass,
        cutoff=material.alpha_cutoff if material.alpha_mode == "MASK" else None,
        is_unlit=only_emits or "KHR_materials_unlit" in material.extensions,
        has_relief=bool(material.normal_texture or roughness),
    )
    return result, uvs


def _uvs(file: GltfFile, primitive: schema.Primitive, use: schema.TextureUse, count: int) -> Array | None:
    change = use.extension("KHR_texture_transform", schema.TextureTransform) or schema.TextureTransform()
    accessor = primitive.attributes.get(f"TEXCOORD_{use.tex_coord if change.tex_coord is None else change.tex_coord}")
    if accessor is None:
        return None
    cosine = math.cos(change.rotation)
    sine = math.sin(change.rotation)
    return file.values(accessor, 2, count=count) * change.scale @ [[cosine, -sine], [sine, cosine]] + change.offset


def _texture(file: GltfFile, pictures: Pictures, index: int) -> Texture | None:
    document = file.document
    texture = item(document.textures, index, "texture")
    source = (texture.extension("EXT_texture_webp", schema.Texture) or texture).source
    if source is None:
        return None
    image = item(document.images, source, "image")
    content = file.linked(image.uri or "") if image.buffer_view is None else file.view(image.buffer_view)
    sampler = schema.Sampler() if texture.sampler is None else item(document.samplers, texture.sampler, "sampler")
    wraps = (_WRAPS.get(sampler.wrap_s, Wrap.REPEAT), _WRAPS.get(sampler.wrap_t, Wrap.REPEAT))
    return Texture(pictures.pixels(source, io.BytesIO(content)), wraps, sampler.mag_filter == _NEAREST)
