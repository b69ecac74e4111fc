"""What a crowd is like unless asked otherwise. It imports nothing, so the add-on is given this same file."""

MOTION_WEIGHTS = {"walk": 6.0, "idle": 3.0, "wave": 0.5, "jog": 0.5}
