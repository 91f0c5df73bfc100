"""Our speed beside its peers. Start with `python -m benchmarks --help`."""

SECTIONS = {  # a module's name, and the libraries that it needs beyond NumPy, Arrow and scikit-learn
    "reading": ("pandas", "hydra", "mlflow"),
    "text": ("polars", "nltk"),
    "sweep": ("hydra", "mlflow", "xgboost"),
    "busy": ("xgboost",),
    "study": ("matplotlib", "xgboost"),
    "nested": (),
    "fusion_speed": (),
    "peers": ("flaml", "lightgbm", "xgboost", "fasttext"),
    "intervals": (),
    "neural": ("torch", "pytorch_lightning", "transformers"),
    "startup": ("hydra", "mlflow", "xgboost"),
    "interfaces": ("hydra", "mlflow", "xgboost"),
    "gpu": (),
    "gpu_sweep": ("xgboost",),
}
