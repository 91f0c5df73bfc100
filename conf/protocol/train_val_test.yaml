name: train_val_test
test_share: 0.2
validation_share: 0.2
