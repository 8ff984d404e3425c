"""Says why a trial failed, and when its reward may mislead."""
