name: controls  # of the model, task and protocol that you name
train_shares: [0.1, 0.25, 0.5]  # of the training authors, for the learning curve
