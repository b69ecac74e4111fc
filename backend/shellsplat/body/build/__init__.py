"""Makes the default body and its proxy mesh."""
