name: xgboost
_target_: mbtibench.models.boosting.XGBoost
rounds: 100
max_depth: 6
learning_rate: 0.3
bins: 8  # XGBoost's own default is 256
feature_share: 0.25  # of the features, per tree; XGBoost's own default is 1
