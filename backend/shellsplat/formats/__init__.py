"""Readers and writers. Other conventions are converted here and nowhere else."""
