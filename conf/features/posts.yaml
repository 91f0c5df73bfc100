name: posts  # the masked text itself, with its case and punctuation
_target_: mbtibench.features.posts.Posts
