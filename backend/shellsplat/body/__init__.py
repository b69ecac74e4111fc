"""The skeleton, body shapes and skinning."""
