"""Which device runs a stage, the arrays that live there, and how long the stage takes."""
