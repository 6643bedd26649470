"""Trains a network. Try `python train.py --layer=wcpl`, or `--help`."""

import sys

from cpnet_tf import cli

if __name__ == "__main__":
    sys.exit(cli.main(["train", *sys.argv[1:]]))
