import sys

from mbtibench.cli import main

sys.exit(main())
