"""The commands that use a corpus or a run without being a sweep: audit, export, score, predict, doctor."""
