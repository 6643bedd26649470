"""The `cpnet` command. Each subcommand's module has a `COMMAND`, and imports TensorFlow late."""

import importlib
import logging
import os
import sys
from collections.abc import Sequence

from absl import logging as absl_logging

from cpnet_tf import __version__
from cpnet_tf.cli.command import Command
from cpnet_tf.errors import InputError, Interrupted

_NAMES = ("train", "evaluate", "predict", "downsample", "show", "export", "experiment")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command, and gives its exit status."""
    name, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if name in ("-h", "--help", "help"):
            lines = [f"  {name:12}{_command(name).summary}" for name in _NAMES]
            print("usage: cpnet COMMAND [--help]\n", *lines, sep="\n")
            return 0
        if name == "--version":
            print(f"cpnet-tf {__version__}")
            return 0
        if name not in _NAMES:
            raise InputError(f"unknown command {name!r}: choose from {', '.join(_NAMES)}")
        if {"-h", "--help"} & set(rest):
            print(_command(name).help(name))
            return 0
        settings, operands = _command(name).parse(rest)
        _set_up_logging()
        return _command(name).run(settings, operands) or 0
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        return 128 + stop.signal_number
    except KeyboardInterrupt:
        return 130
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


def _command(name: str) -> Command:
    return importlib.import_module(f"cpnet_tf.cli.{name}").COMMAND


def _set_up_logging() -> None:
    """Shows our own messages, without TensorFlow's start-up notes unless they are asked for."""
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: "cpnet_tf" in record.pathname)
    logger = absl_logging.get_absl_logger()
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    if "TF_CPP_MIN_LOG_LEVEL" in os.environ or "tensorflow" in sys.modules:
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    # Some notes are written straight to the descriptor, before TensorFlow reads that level.
    saved = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
        try:
            importlib.import_module("tensorflow").get_logger().setLevel(logging.ERROR)
        finally:
            os.dup2(saved, 2)
            os.close(saved)
