"""Ours beside each baseline, in one run. docs/performance.md has the command and the figures."""
