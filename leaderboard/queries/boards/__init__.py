"""Reads the boards: rankings, breakdowns and comparisons of published runs."""
