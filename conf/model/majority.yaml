# @package _global_

model:
  name: majority
  _target_: mbtibench.models.majority.Majority
