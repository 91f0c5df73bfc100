name: types  # one 16-way problem
decision: tuned  # for macro-F1; likeliest: by the calibrated probabilities; plain: the model's own answer
