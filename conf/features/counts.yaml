name: counts
_target_: mbtibench.features.bag.Bag
weighting: counts
max_features: null
min_authors: 1
