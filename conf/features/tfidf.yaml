name: tfidf
_target_: mbtibench.features.bag.Bag
weighting: sublinear_tfidf  # 1 + ln(count); `tfidf` takes the count itself
max_features: 2000  # the most frequent words; null keeps all
min_authors: 1
