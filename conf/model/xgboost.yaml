# @package _global_

model:
  name: xgboost
  _target_: mbtibench.models.boosting.XGBoost
  rounds: 100
  max_depth: 6
  learning_rate: 0.3
  bins: 16  # XGBoost's own default is 256
  feature_share: 1.0  # of the features, per tree
