name: tree_study
models: [tree, xgboost, forest, linear, cnn, bilstm]
networks: auto  # auto: when installed; false leaves them out
masks: [none, published]  # strict is a third choice
features: 2000  # of the compared models
feature_counts: [200, 1000, 2000, 3000]  # of the grid
max_depth: 20  # depths 1 to this are searched and drawn
