name: majority
_target_: mbtibench.models.majority.Majority
