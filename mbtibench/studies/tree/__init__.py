"""The decision-tree study."""
