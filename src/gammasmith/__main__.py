import sys

from gammasmith.interfaces.cli import main

if __name__ == "__main__":
    sys.exit(main())
