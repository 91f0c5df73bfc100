name: table  # numbers that you computed elsewhere, joined on the author's id
_target_: mbtibench.features.table.OwnTable
path: null
id_column: null  # null: the corpus's own, or one with a usual name such as id or filename
columns: null  # [a,b,c]; null: every column of numbers that is not named as a label
