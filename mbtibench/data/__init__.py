"""From files, Kaggle or the generator to a corpus."""
