"""One job through the Python API, as a process: FILE MODEL [DEVICE]. Prints its mean macro-F1."""

import sys

import mbtibench

if __name__ == "__main__":
    path, model, device = [*sys.argv[1:], "auto"][:3]
    print(mbtibench.run(mbtibench.load(path), model=model, device=device).metrics["mean/macro_f1"])
