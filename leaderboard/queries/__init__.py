"""Everything that reads. Pages and the API share these."""
