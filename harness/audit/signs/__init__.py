"""Signs that a trial which replays was nonetheless not really played."""
