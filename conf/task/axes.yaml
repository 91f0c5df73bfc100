name: axes  # a binary problem per trait
decision: tuned  # for macro-F1; likeliest: by the calibrated probabilities; plain: the model's own answer
cut: median  # where a continuous trait is cut: above it is high. Or a number
