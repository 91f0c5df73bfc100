# @package _global_
defaults:
  - override /features: fused

model:
  name: fusion
  _target_: mbtibench.models.linear.Ridge
  penalties: [0.1, 0.3, 0.6, 1, 2, 4, 10]  # chosen by leave-one-out
