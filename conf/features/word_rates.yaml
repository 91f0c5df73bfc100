name: word_rates  # TF-IDF for continuous traits, which may follow how often a word is used
_target_: mbtibench.features.bag.Bag
weighting: tfidf
max_features: 2000
min_authors: 2  # one author's own words would make training rows unlike new ones, and shift every prediction
