"""Networks. The modules that configs name (`words`, `bert`) import torch only when they fit or load."""
