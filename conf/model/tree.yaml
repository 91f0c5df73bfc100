name: tree
_target_: mbtibench.models.trees.Tree
max_depth: 10
min_samples_leaf: 1
exact: false  # true keeps scikit-learn's CART on a GPU too; cuML splits on quantile bins
