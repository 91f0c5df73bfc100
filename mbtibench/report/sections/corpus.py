"""Who is in a corpus."""

from mbtibench.core.traits import AXES, TYPES
from mbtibench.records.record import Record
from mbtibench.report.blocks import Block, Picture, Table
from mbtibench.report.content_charts import donut
from mbtibench.report.phrases import corpus_name
from mbtibench.report.terminal import percent

# From Komisin and Guinn (2012): their 40 essays, and the estimates that they quote.
ESSAY_SAMPLE = {"E": 26, "I": 14, "S": 21, "N": 19, "T": 19, "F": 21, "J": 24, "P": 16}
POPULATION = {"E": 0.49, "I": 0.51, "S": 0.70, "N": 0.30, "T": 0.45, "F": 0.55, "J": 0.58, "P": 0.43}


def blocks(run: Record) -> list[Block]:
    """Its size, and its class shares or its scales."""
    size, repeats = f"{run.data['authors']:,} {run.unit}", run.data["duplicates"]
    source = f"Data: {corpus_name(run)}, all {size}, before any masking or split."
    found: list[Block] = [size + (f", of which {repeats:,} repeat another." if repeats else ".")]
    if any(run.data.get("type_counts", ())):
        figure = donut(dict(zip(TYPES, run.data["type_counts"], strict=True)), run.unit)
        found.append(Picture("types", f"Shares of the types. {source}", figure, stands_alone=True))
    if "pole_counts" in run.data:
        found.append(_poles(run, source))
    if "scales" in run.data:
        found.append(_scales(run, source))
    return found


def _poles(run: Record, source: str) -> Table:
    columns, rows = ["trait", "pole", run.unit, "share"], []
    for trait in run.traits:
        counts = run.data["pole_counts"][trait.name]
        for pole, count in zip(trait.poles, counts, strict=True):
            rows.append([trait.name, pole, str(count), percent(count / sum(counts))])
    caption = f"{run.unit.capitalize()} of each pole, and their share in percent of those who have the trait."
    if run.traits == AXES:
        essays = ESSAY_SAMPLE["I"] + ESSAY_SAMPLE["E"]
        columns += ["population", "essay study"]
        caption += " The last two columns are the population estimates and the sample of Komisin and Guinn (2012)."
        for row in rows:
            row += [percent(POPULATION[row[1]]), percent(ESSAY_SAMPLE[row[1]] / essays)]
    return Table("poles", f"{caption} {source}", columns, rows, stands_alone=True)


def _scales(run: Record, source: str) -> Table:
    rows = [
        [trait, f"{scale['count']:.0f}", *(run.task.text(scale[name]) for name in ("mean", "sd", "min", "max"))]
        for trait, scale in run.data["scales"].items()
    ]
    caption = (
        f"Each trait's scores, among the {run.unit} who have it. "
        f"The standard deviation is the RMSE of predicting the mean. {source}"
    )
    columns = ("trait", run.unit, "mean", "standard deviation", "lowest", "highest")
    return Table("scales", caption, columns, rows, stands_alone=True)
