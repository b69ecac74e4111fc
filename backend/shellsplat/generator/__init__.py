"""From a seed to shell maps and on to an avatar."""
