"""What every study provides, and how it derives its jobs from the user's."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from mbtibench.core import presets
from mbtibench.core.errors import UserError
from mbtibench.core.progress import Progress
from mbtibench.experiment.config import Job
from mbtibench.features.hub import has_neural, require_neural

if TYPE_CHECKING:
    from mbtibench.core.corpus import Corpus

Masks = tuple[Literal["strict", "published", "none"], ...]


@dataclass(frozen=True)
class Study:
    """Fields are the settings of a file in conf/experiment."""

    models: tuple[str, ...] | None
    networks: Literal["auto"] | bool

    def jobs(self, job: Job) -> list[Job]:
        raise NotImplementedError

    def overridden(self, job: Job) -> tuple[str, ...]:
        protocol = ("name", "test_share", "validation_share", "folds", "validate")
        return ("model.", "features.", "task.", *(f"protocol.{name}" for name in protocol), "text.mask=")

    def measure(self, job: Job, corpus: "Corpus", progress: Progress) -> dict[str, Any]:
        """What the report needs that no run holds, as JSON values."""
        return {}

    def model_names(self) -> list[str]:
        if self.networks is True:
            require_neural("experiment.networks=true")
        names = dict.fromkeys(self.models or presets.options("model"))
        kept = [name for name in names if not is_network(name) or (has_neural() and self.networks)]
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
