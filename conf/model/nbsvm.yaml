# @package _global_
defaults:
  - override /features: all_words

model:
  name: nbsvm
  _target_: mbtibench.models.nbsvm.NBSVM
  C: 0.1
  alpha: 8  # smoothing: authors added to each word's count, on average per side
  power: 0.5  # of the log-count ratios that scale the features; 1 takes them whole, and 0 is a plain linear SVM
