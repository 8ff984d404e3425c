"""What players and staff are told of hosted runs."""
