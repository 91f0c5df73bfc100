name: chance
_target_: mbtibench.models.chance.Chance
