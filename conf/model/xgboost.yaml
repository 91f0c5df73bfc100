name: xgboost
_target_: mbtibench.models.boosting.XGBoost
rounds: 200
max_depth: 2
learning_rate: 0.1
bins: 4  # XGBoost's own default is 256
feature_share: 0.25  # of the features, per tree; XGBoost's own default is 1
