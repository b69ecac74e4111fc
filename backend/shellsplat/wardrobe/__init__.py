"""The catalogue of skins, hair and garments, its codec, and choosing an outfit from a seed."""
