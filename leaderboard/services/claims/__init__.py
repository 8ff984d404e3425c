"""Makes, imports and decides on claims."""
