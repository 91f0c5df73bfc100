"""Text steps, features and model together: what is fitted, saved and predicts."""
