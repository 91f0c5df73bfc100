# @package _global_
defaults:
  - override /features: sequences

model:
  name: cnn
  _target_: mbtibench.models.neural.words.CNN
  embedding_size: 64
  embeddings: cooccurrence  # their start: cooccurrence (in the training rows), random, or an encoder's name or folder
  filters: 128  # of each size
  kernel_sizes: [1, 3]
  dropout: 0.1
  epochs: 30  # at most; the tree study's are epochs=500 patience=null
  patience: 5  # epochs without a better validation loss
  max_seconds: null  # of training, per fit
  batch_size: 32  # authors
  posts_per_step: 16  # drawn anew from each author in every epoch; null: all. Prediction reads all
  learning_rate: 0.0015
  weight_decay: 0.01
  class_weights: true
  precision: auto  # of training: bf16 where the hardware has it, else fp32
