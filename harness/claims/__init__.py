"""Published figures that come without transcripts: reading them, and what can be checked of them."""
