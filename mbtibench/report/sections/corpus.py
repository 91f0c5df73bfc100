"""Who is in a corpus."""

from mbtibench.core.traits import AXES, TYPES
from mbtibench.records.record import Record
from mbtibench.report import charts
from mbtibench.report.blocks import Block, Picture, Table
from mbtibench.report.terminal import percent

# From Komisin and Guinn (2012): their 40 essays, and the estimates that they quote.
ESSAY_SAMPLE = {"E": 26, "I": 14, "S": 21, "N": 19, "T": 19, "F": 21, "J": 24, "P": 16}
POPULATION = {"E": 0.49, "I": 0.51, "S": 0.70, "N": 0.30, "T": 0.45, "F": 0.55, "J": 0.58, "P": 0.43}


def name(run: Record) -> str:
    """The corpus, as a sentence calls it."""
    found = "synthetic data" if run.data["synthetic"] else run.data["name"]
    return f"{found} with shuffled labels" if run.has_shuffled_labels else found


def blocks(run: Record) -> list[Block]:
    """Its size and its class shares."""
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
        essays = ESSAY_SAMPLE["I"] + ESSAY_SAMPLE["E"]
        columns += ["population", "essay study"]
        caption += " The last two columns are the population estimates and the sample of Komisin and Guinn (2012)."
        for row in rows:
            row += [percent(POPULATION[row[1]]), percent(ESSAY_SAMPLE[row[1]] / essays)]
    return [*found, Table("poles", caption, columns, rows)]
