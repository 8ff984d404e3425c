"""Writes what boards are made of: baselines, task sets and the catalogue of models."""
