# @package _global_
defaults:
  - override /features: all_words

model:
  name: flaml
  _target_: flaml_peer.Flaml
  seconds: 60  # for each fold
  learners: [lrl2, lrl1, lgbm, xgboost, extra_tree, rf]
