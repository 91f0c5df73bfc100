"""A different model for each axis."""

from dataclasses import dataclass

from mbtibench.core.settings import Several
from mbtibench.models.base import Model


@dataclass
class BestPerAxis(Model):
    """Only names the candidates: the search inside the training rows, which every model has, picks among them."""

    candidates: Several[str]
