# @package _global_
defaults:
  - override /protocol: tenfold

data:
  name: essays  # data.path: essays.csv, or its folder
  trait_columns: [cEXT, cNEU, cAGR, cCON, cOPN]
