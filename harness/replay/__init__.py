"""Runs a transcript's calls again, works out the state that its task expects, and grades it."""
