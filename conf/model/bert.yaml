# @package _global_
defaults:
  - override /features: posts

model:
  name: bert
  _target_: mbtibench.models.neural.bert.Bert
  encoder: sentence-transformers/all-MiniLM-L6-v2  # a name on the Hugging Face hub, or a folder
  mode: frozen  # or finetune, which wants a GPU
  encoder_learning_rate: 1.0e-5  # when fine-tuning
  dropout: 0.2
  epochs: 50  # at most; the tree study's are epochs=500 patience=null
  patience: 4  # epochs without a better validation loss
  max_seconds: null  # of training, per fit
  batch_size: 32  # authors
  posts_per_step: 16  # drawn anew from each author in every epoch of fine-tuning; null: all
  learning_rate: 0.0003
  weight_decay: 0.01
  class_weights: true
  precision: auto  # of training: bf16 where the hardware has it, else fp32
