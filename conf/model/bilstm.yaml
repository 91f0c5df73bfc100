# @package _global_
defaults:
  - override /features: sequences

model:
  name: bilstm
  _target_: mbtibench.models.neural.words.BiLSTM
  embedding_size: 64
  embeddings: cooccurrence  # their start: cooccurrence (in the training rows), random, or an encoder's name or folder
  hidden_size: 64  # in each direction
  dropout: 0.2
  epochs: 30  # at most; the tree study's are epochs=500 patience=null
  patience: 5  # epochs without a better validation loss
  max_seconds: null  # of training, per fit
  batch_size: 32  # authors
  posts_per_step: 16  # drawn anew from each author in every epoch; null: all. Prediction reads all
  learning_rate: 0.002
  weight_decay: 0.01
  class_weights: true
  precision: auto  # of training: bf16 where the hardware has it, else fp32
