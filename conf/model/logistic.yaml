# @package _global_
defaults:
  - override /features: all_words

model:
  name: logistic
  _target_: mbtibench.models.linear.Logistic
  C: 1.0
  balanced: true
