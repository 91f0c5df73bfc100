# @package _global_
defaults:
  - override /features: sequences

model:
  name: my_network
  _target_: mbtibench.models.neural.words.Custom
  network:
    _target_: my_network.MyNetwork
    dropout: 0.2
  # The rest is as in conf/model/cnn.yaml.
  embedding_size: 64
  embeddings: cooccurrence
  epochs: 30
  patience: 4
  max_seconds: null
  batch_size: 32
  posts_per_step: 16
  learning_rate: 0.005
  weight_decay: 0.01
  class_weights: true
  precision: auto
