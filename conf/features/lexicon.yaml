name: lexicon
_target_: mbtibench.features.lexicon.Lexicon
path: null  # a dictionary in LIWC's .dic or .dicx format; null takes Empath's
weighting: counts  # or tfidf or sublinear_tfidf, which suit SVMs and linear models
max_features: null
min_authors: 1
