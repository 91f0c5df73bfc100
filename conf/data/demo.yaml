name: demo  # synthetic
authors: 1000
posts: 20
signal: 0.25  # 0 plants nothing; at 1 every marker word is of its author's own pole
seed: 0
