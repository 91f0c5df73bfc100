name: tree
_target_: mbtibench.models.trees.Tree
max_depth: 10
min_samples_leaf: 1
exact: false  # true always uses scikit-learn's CART: slower, and never on a GPU
