"""From posts to masked chunks and words."""
