name: my_estimator
_target_: mbtibench.models.estimator.Estimator
estimator:
  _target_: sklearn.svm.LinearSVC  # or a class of your own, importable from PYTHONPATH
  C: 0.5
  class_weight: balanced
