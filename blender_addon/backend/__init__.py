"""Building, starting and talking to the backend."""
