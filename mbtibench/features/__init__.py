"""From tokens to what a model reads."""
