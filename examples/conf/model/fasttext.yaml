# @package _global_
defaults:
  - override /features: posts

model:
  name: fasttext
  _target_: fasttext_peer.FastText
  seconds: 60  # for each fold
  dim: 32
  word_ngrams: 1
  bucket: 200000  # hashes of word n-grams
