"""Reads the jobs that call models, and what can be rerun."""
