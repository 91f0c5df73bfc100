# @package _global_
defaults:
  - override /task: scores
  - override /protocol: tenfold

data:
  name: mbtibench  # data.path: mbtibench.jsonl, or its folder
  id_column: id
