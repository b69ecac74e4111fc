"""The perceived level-of-detail study: its stimuli, its web page and its analysis."""

HEIGHT = 406  # pixels, of a figure at 100 percent
FACTORS = ("motion", "lod", "pixels")
