"""What every study provides, and how it derives its jobs from the user's."""

import importlib.util
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from mbtibench.core import presets
from mbtibench.core.errors import UserError
from mbtibench.experiment.config import Job

if TYPE_CHECKING:
    from mbtibench.core.corpus import Corpus

Progress = Callable[[str, int, int], None]
Masks = tuple[Literal["strict", "published", "none"], ...]
NETWORK_LIBRARIES = ("torch", "pytorch_lightning", "transformers")


def silent(label: str, done: int, total: int) -> None:
    return None


@dataclass(frozen=True)
class Study:
    """Fields are the settings of a file in conf/experiment."""

    models: tuple[str, ...] | None
    networks: Literal["auto"] | bool

    def jobs(self, job: Job) -> list[Job]:
        raise NotImplementedError

    def measure(self, job: Job, corpus: "Corpus", progress: Progress) -> dict[str, Any]:
        """What the report needs that no run holds, as JSON values."""
        return {}

    def model_names(self) -> list[str]:
        installed = all(importlib.util.find_spec(library) for library in NETWORK_LIBRARIES)
        if self.networks is True and not installed:
            raise UserError('experiment.networks=true needs PyTorch; in the clone, run: pip install ".[neural]"')
        names = dict.fromkeys(self.models or presets.options("model"))
        kept = [name for name in names if not is_network(name) or (installed and self.networks)]
        if not kept:
            raise UserError("experiment.models names only networks, which are left out or not installed")
        return sorted(kept, key=is_network)  # the slow ones last, so that an interrupted study has the rest


def is_network(name: str) -> bool:
    return ".neural." in presets.compose(model=name)["model"]["_target_"]


def derive(job: Job, *, text: dict[str, Any], protocol: dict[str, Any], **groups: Any) -> Job:
    """A job with the study's model, features, task and protocol, and all else as the user set it."""
    splitting = {name: getattr(job.protocol, name) for name in ("seed", "split_file", "group_duplicates")}
    if job.protocol.inner_folds != "auto":
        protocol = protocol | {"inner_folds": job.protocol.inner_folds}
    new = Job.from_config(presets.compose(text=asdict(job.text) | text, protocol=splitting | protocol, **groups))
    return replace(job, text=new.text, features=new.features, model=new.model, task=new.task, protocol=new.protocol)
