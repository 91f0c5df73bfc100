name: kaggle  # downloaded on first use
