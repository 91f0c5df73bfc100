"""Who is in a corpus."""

from mbtibench.core.result import RunResult
from mbtibench.core.traits import AXES, TYPES
from mbtibench.report import charts, published
from mbtibench.report.blocks import Block, Picture, Table
from mbtibench.report.terminal import percent


def name(run: RunResult) -> str:
    return "synthetic data" if run.data["synthetic"] else run.data["name"]


def blocks(run: RunResult) -> list[Block]:
    authors, repeats = run.data["authors"], run.data["duplicates"]
    columns = ["trait", "pole", run.unit, "share"]
    rows = [
        [trait.name, pole, str(count), percent(count / authors)]
        for trait in run.traits
        for pole, count in zip(trait.poles, run.data["pole_counts"][trait.name], strict=True)
    ]
    caption = f"{run.unit.capitalize()} of each pole, and their share in percent."
    found: list[Block] = [
        f"{authors:,} {run.unit}" + (f", of which {repeats:,} repeat another" if repeats else "") + "."
    ]
    if run.traits == AXES:
        counts = dict(zip(TYPES, run.data["type_counts"], strict=True))
        found.append(Picture("types", f"Shares of the types in {name(run)}.", charts.donut(counts, run.unit)))
        essays = published.ESSAY_SAMPLE["I"] + published.ESSAY_SAMPLE["E"]
        columns += ["population", "essay study"]
        caption += " The last two columns are the population estimates and the sample of Komisin and Guinn (2012)."
        for row in rows:
            row += [percent(published.POPULATION[row[1]]), percent(published.ESSAY_SAMPLE[row[1]] / essays)]
    return [*found, Table("poles", caption, columns, rows)]
