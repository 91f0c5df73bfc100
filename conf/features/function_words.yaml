name: function_words
_target_: mbtibench.features.controls.FunctionWords
weighting: sublinear_tfidf
max_features: null
min_authors: 1
