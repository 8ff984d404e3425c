"""pass^k, its intervals, comparisons between runs, and the verdicts of reruns."""
