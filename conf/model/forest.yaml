name: forest
_target_: mbtibench.models.trees.Forest
trees: 100
max_depth: null
min_samples_leaf: 5
features_per_split: sqrt
