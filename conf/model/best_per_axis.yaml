# @package _global_
defaults:
  - override /features: per_candidate  # any other `features=` holds for every candidate

model:
  name: best_per_axis
  _target_: mbtibench.models.best_per_axis.BestPerAxis
  candidates: [linear, logistic, naive_bayes, xgboost, tree]  # each with its own settings
