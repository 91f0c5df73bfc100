# @package _global_
defaults:
  - override /features: counts

model:
  name: naive_bayes
  _target_: mbtibench.models.naive_bayes.NaiveBayes
  smoothing: lidstone  # lidstone, good_turing or witten_bell
  alpha: [0.01, 0.03, 0.1, 0.3, 1.0]  # Lidstone's; a list is searched inside the training rows
