name: sequences
_target_: mbtibench.features.sequences.WordSequences
max_features: 20000  # the words that most training authors use; the rest share one id
min_authors: 2
window: 128  # a longer post is cut into equal parts
join_posts: false  # true: one uncut sequence per author, as in the tree study
