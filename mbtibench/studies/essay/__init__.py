"""The essay study."""
