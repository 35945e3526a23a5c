"""The `solve` program."""

import sys
from typing import NoReturn


def main() -> NoReturn:
    try:
        from solver import cli

        cli.main()
    except KeyboardInterrupt:  # While Python still imports, or as it exits.
        sys.exit(130)


if __name__ == "__main__":
    main()
