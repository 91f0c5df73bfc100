"""How each metric is titled, written and read. A metric's name is [PREFIX/]TARGET/MEASURE, such as mean/rmse."""

from dataclasses import dataclass

from mbtibench.tasks.base import Task

_TITLES = {
    "macro_f1": "macro-F1",
    "auc": "AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "pearson": "Pearson's r",
    "spearman": "Spearman's rho",
    "r2": "R²",
    "soft_mae": "MAE",
    "soft_rmse": "RMSE",
    "s_rmse": "S-RMSE",
    "s_mae": "S-MAE",
}
_ERRORS = ("rmse", "mae", "soft_mae", "soft_rmse", "s_rmse", "s_mae", "brier", "ece")
_IN_BINS = ("s_rmse", "s_mae")  # never percent, whatever the task's other scores are


@dataclass(frozen=True)
class Measure:
    """One way to score a target."""

    name: str
    title: str
    higher_is_better: bool
    scale: int
    decimals: int
    unit: str

    @property
    def mean(self) -> str:
        """The metric that averages it over the traits."""
        return f"mean/{self.name}"

    @property
    def axis_title(self) -> str:
        """Such as "macro-F1 (%)" or "RMSE (lower is better)"."""
        hints = [self.unit.strip(), "" if self.higher_is_better else "lower is better"]
        hint = ", ".join(filter(None, hints))
        return f"{self.title} ({hint})" if hint else self.title

    def text(self, value: float | None) -> str:
        """A score as a table's cell."""
        return "" if value is None else f"{self.scale * value:z.{self.decimals}f}"

    def merit(self, value: float) -> float:
        """The score, turned so that more is better."""
        return value if self.higher_is_better else -value


def measure_of(task: Task, metric: str | None = None) -> Measure:
    """The measure of one of a task's metrics; by default, of its headline."""
    name = (metric or task.headline).rpartition("/")[2]
    title = _TITLES.get(name, name)
    if name in _IN_BINS:
        return Measure(name, title, higher_is_better=False, scale=1, decimals=3, unit="")
    higher_is_better = task.higher_is_better if task.headline == f"mean/{name}" else name not in _ERRORS
    return Measure(name, title, higher_is_better, task.scale, task.decimals, task.unit)
