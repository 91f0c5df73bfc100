"""One job through the Python API, as a process: `run`'s keywords as JSON. Prints its headline score."""

import json
import sys

import mbtibench

if __name__ == "__main__":
    print(mbtibench.run(**json.loads(sys.argv[1])).headline)
