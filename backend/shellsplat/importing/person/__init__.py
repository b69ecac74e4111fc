"""From a scan or a character to an avatar. docs/importing.md describes the steps."""
