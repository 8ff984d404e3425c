"""What a run is: trajectories, their file formats and containers, the limits on them, and their secrets."""
