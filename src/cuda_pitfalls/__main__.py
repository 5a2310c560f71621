import sys

from cuda_pitfalls.cli.main import main

sys.exit(main())
