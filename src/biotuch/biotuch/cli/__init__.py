"""The `biotuch` command. Its subcommands are the modules of `biotuch.cli.commands`."""

import argparse
import importlib
import logging
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from biotuch_core.errors import USER_ERROR_STATUS, BioTuchError, report
from biotuch_core.settings import unknown_name

from biotuch import __version__
from biotuch.cli import commands
from biotuch.fault_log import logged_fault

DESCRIPTION = "Close the self-contacts that video pose estimators miss, from wrist-to-wrist bioimpedance."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BioTuchError(f"{message} (see '{self.prog} --help')")


def _parser(names: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="biotuch", description=DESCRIPTION)
    parser.add_argument("--version", action="version", version=f"biotuch {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        description = module.__doc__ or ""
        subparser = subparsers.add_parser(
            name,
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def _run(arguments: Sequence[str]) -> int:
    names = [module.name for module in pkgutil.iter_modules(commands.__path__) if not module.name.startswith("_")]
    if not arguments[0].startswith("-"):
        if arguments[0] not in names:
            raise unknown_name("command", arguments[0], names)
        names = [arguments[0]]
    args = _parser(names).parse_args(arguments)
    return int(args.run(args))


def main(arguments: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="biotuch: %(message)s")
    try:
        return _run((sys.argv[1:] if arguments is None else arguments) or ["--help"])
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (BioTuchError, OSError) as error:
        report(error)
        return USER_ERROR_STATUS
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        print("biotuch:", logged_fault(error), file=sys.stderr)
        return 1
