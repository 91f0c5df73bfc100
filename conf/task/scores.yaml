# @package _global_
defaults:
  - override /features: word_rates

task:
  name: scores  # a regression per continuous trait
  decision: tuned  # drawn towards the training mean as far as held-out rows require; plain: the model's own
