"""Trajectories and their file formats, replay, grading, audit and metrics, and the live dialogue."""
