# @package _global_
defaults:
  - override /task: scores
  - override /protocol: holdout

data:
  name: pan15  # data.path: one language's training folder; data.test_path: its test folder
