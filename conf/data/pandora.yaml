# @package _global_
defaults:
  - override /protocol: train_val_test

data:
  name: pandora  # data.path: the folder with author_profiles.csv and all_comments_since_2015.csv
  max_posts: 100  # null reads all 17.6 million comments
  comments: all  # or ddgcn: the last 2,000 that have over five words. max_posts takes the first of these
  split: null  # or ddgcn: that paper's 60/20/20 split, of the authors who have a whole type
