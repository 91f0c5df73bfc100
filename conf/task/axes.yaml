name: axes  # a binary problem per trait
decision: tuned  # for macro-F1; likeliest: by the calibrated probabilities; plain: the model's own answer
