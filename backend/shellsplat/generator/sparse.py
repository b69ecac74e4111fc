values_at=None
