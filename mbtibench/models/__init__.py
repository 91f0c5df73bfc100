"""Models fit and return probabilities; splits, timing, metrics and logging belong to the harness."""
