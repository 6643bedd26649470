"""Scores a model. Try `python evaluate.py --model=DIR`, or `--help`."""

import sys

from cpnet_tf import cli

if __name__ == "__main__":
    sys.exit(cli.main(["evaluate", *sys.argv[1:]]))
