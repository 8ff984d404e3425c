"""Takes uploads in, verifies them, and leads them through review."""
