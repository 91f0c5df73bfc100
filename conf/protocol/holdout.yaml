name: holdout
test_share: 0.4
