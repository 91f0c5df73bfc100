name: all_words  # TF-IDF, with the rarer words too
_target_: mbtibench.features.bag.Bag
weighting: sublinear_tfidf
max_features: 100000
min_authors: 2
