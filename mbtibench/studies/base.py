"""What every study provides: its jobs, what it measures besides them, and its section of the report."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Literal

from mbtibench.core.cache import Cache
from mbtibench.core.errors import UserError
from mbtibench.core.settings import Several, flatten
from mbtibench.features.hub import has_neural, require_neural
from mbtibench.records.record import Record
from mbtibench.report.blocks import Block, Table
from mbtibench.runner import unused
from mbtibench.runner.workspace import Workspace
from mbtibench.spec import compose
from mbtibench.spec.groups import LLM, local_models
from mbtibench.spec.schema import MaskLevel, Spec

Masks = Several[MaskLevel]
Measured = dict[str, Any]  # JSON values
_OWN_PROTOCOL = tuple(
    f"protocol.{name}"
    for name in ("name", "test_share", "validation_share", "folds", "validate", "train_share", "shuffle_labels")
)


@dataclass(frozen=True)
class Study(ABC):
    """Fields are the settings of a file in conf/experiment."""

    title: ClassVar[str]  # of its section

    @abstractmethod
    def specs(self, spec: Spec, cache: Cache) -> list[Spec]:
        """Its jobs, derived from what the user asked for."""

    def measure(self, spec: Spec, workspace: Workspace) -> Measured:
        """What the report needs that no run holds."""
        return {}

    @staticmethod
    @abstractmethod
    def blocks(runs: Sequence[Record], measured: Measured) -> list[Block]:
        """The contents of its section."""

    def overrides(self, name: str, spec: Spec) -> bool:
        """Whether the study sets this setting itself."""
        return name.startswith(("model.", "features.", "task.")) or name in (*_OWN_PROTOCOL, "text.mask")

    @staticmethod
    def controls(runs: Sequence[Record]) -> list[str]:
        """The identities of the runs that the report keeps out of its finding and its rankings."""
        return []

    @staticmethod
    def summary(runs: Sequence[Record]) -> Table | None:
        """A table for the terminal, if the ranked ones would say too little. From the runs that succeeded."""
        return None

    def refuse_overridden(self, spec: Spec) -> None:
        """Raise a UserError for a setting of the user's that the study would undo."""
        assert spec.experiment is not None
        config = spec.config()
        overridden = [name for name in flatten(config) if self.overrides(name, spec)]
        for name in unused.set_by_the_user(config, compose.from_keywords(), overridden):
            raise unused.no_effect(
                name, f"on experiment={spec.experiment.name}, which sets it itself (see `experiment.`)"
            )


@dataclass(frozen=True)
class Comparison(Study):
    """A study of several models."""

    models: Several[str] | None
    networks: Literal["auto"] | bool

    def overrides(self, name: str, spec: Spec) -> bool:
        """A language model has no defaults, so a study that names it takes the user's settings."""
        is_named = spec.model.name == LLM and LLM in (self.models or ())
        return super().overrides(name, spec) and not (is_named and name.startswith(("model.", "features.")))

    def model_names(self) -> list[str]:
        """The models to run, with the slow ones last, so that an interrupted study has the rest."""
        if self.networks is True:
            require_neural("experiment.networks=true")
        names = dict.fromkeys(
            self.models or [name for name in local_models() if name != "chance"]
        )  # it has a row anyway
        kept = [name for name in names if not is_network(name) or (has_neural() and self.networks)]
        if not kept:
            raise UserError("experiment.models names only networks, which are left out or not installed")
        return sorted(kept, key=is_network)


def is_network(name: str) -> bool:
    """Whether a model in conf/model needs the neural extra."""
    return ".neural." in compose.from_keywords(model=name)["model"].get("_target_", "")


def derive(spec: Spec, *, text: dict[str, Any], protocol: dict[str, Any], **groups: Any) -> Spec:
    """A spec with the study's model, features, task and protocol, and all else as the user set it."""
    splitting = {name: getattr(spec.protocol, name) for name in ("seed", "split_file", "group_duplicates")}
    if spec.protocol.inner_folds != "auto":
        protocol = protocol | {"inner_folds": spec.protocol.inner_folds}
    if groups.get("model") == spec.model.name == LLM:
        groups |= {"model": spec.model.config(), "features": spec.features.config()}
    config = compose.from_keywords(text=asdict(spec.text) | text, protocol=splitting | protocol, **groups)
    new = Spec.from_config(config)
    return replace(spec, text=new.text, features=new.features, model=new.model, task=new.task, protocol=new.protocol)
