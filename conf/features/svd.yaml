name: svd
_target_: mbtibench.features.svd.SVD
dimensions: 100
weighting: sublinear_tfidf
max_features: 5000
min_authors: 1
