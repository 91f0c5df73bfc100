"""What a job is asked to do: composed by Hydra, checked by pydantic."""
