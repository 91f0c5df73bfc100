name: length  # words, posts, and words per post
_target_: mbtibench.features.controls.Length
