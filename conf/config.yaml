defaults:
  - _self_
  - features: tfidf
  - task: axes  # after features, so that a task can pick its own
  - model: tree  # and so can a model, whose choice wins
  - protocol: holdout
  - data: demo  # after task and protocol, so that a corpus can pick its own
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
device: auto  # auto, cpu or cuda
output_dir: runs
refit: false  # also fit a model on everyone, which `predict` then uses for new authors
force: false  # run again what has already finished

data:
  path: null  # a file, or a folder with a .txt per author; takes the place of the demo or the download
  labels_path: null  # a file of labels, joined on the author
  test_path: null  # a second file to test on
  encoding: null  # of the files, such as cp1251; null detects it
  text_column: null
  type_column: null
  author_column: null
  trait_columns: null  # [a,b,c]
  id_column: null  # your own ids, for split files, `export` and `score`
  max_posts: null  # of each author: the first so many
  title: null  # the corpus's name in results; null takes that of its file

text:
  mask: strict  # strict, published or none
  mask_trait_words: false  # also remove introvert, sensor, feeler and the like
  mask_words: null  # a file of further words to remove, such as topics
  lowercase: true
  stem: false
  remove_stop_words: false

task:
  clearest: 1.0  # the share of authors to keep on each axis, by clarity

protocol:
  seed: null  # follows `seed`
  inner_folds: auto  # for searches inside the training rows: auto, loo or a number
  validate: false  # also score on inner folds; sweeps that vary a model's settings turn this on
  split_file: null
  group_duplicates: true
  train_share: 1.0  # of the training authors to use, for a learning curve
  shuffle_labels: false  # true deals the labels out at random, as a control

limits:  # for each job of the command line
  seconds: null
  memory_gb: null

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${output_dir}/.launcher/${now:%Y%m%d-%H%M%S-%f}
  job:
    name: mbtibench
    chdir: false
