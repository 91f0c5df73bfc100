"""MLflow as a view of the run folders. It is written after a run is safe on disk, and can be rebuilt."""
