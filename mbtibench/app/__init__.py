"""Experiments from the command line. The only importer of Hydra."""
