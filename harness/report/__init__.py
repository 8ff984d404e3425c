"""What a trial's page says, as plain values."""
