"""Plays trials: an agent and a simulated user in dialogue, and a judge."""
