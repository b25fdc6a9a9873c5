"""From arguments to a subcommand, and to its options."""

import pkgutil
from collections.abc import Mapping
from typing import Any, NamedTuple

from semcom.errors import SemcomError


class Command(NamedTuple):
    function: str
    """`module:name` of a function that takes the command's name and its arguments. Imported only if it runs."""
    summary: str


def dispatch(program: str, about: str, commands: Mapping[str, Command], arguments: list[str]) -> None:
    """Run the command that the first argument names, or list them all."""
    name = arguments[0] if arguments else "--help"
    if name in ("-h", "--help"):
        width = max(map(len, commands))
        rows = "\n".join(f"  {name:{width}}  {command.summary}" for name, command in commands.items())
        print(f"usage: {program} {{{','.join(commands)}}} ...\n\n{about}\n\n{rows}\n\nEach takes --help.")
    elif name in commands:
        pkgutil.resolve_name(commands[name].function)(f"{program} {name}", arguments[1:])
    else:
        raise SemcomError(f"`{program}` takes one of {', '.join(commands)}, not {name!r}")


def parse[T](options: type[T], program: str, arguments: list[str], **settings: Any) -> T:
    """Fill a dataclass from the arguments. The fields of nested dataclasses are options without a prefix."""
    import tyro

    markers = (tyro.conf.OmitArgPrefixes, tyro.conf.FlagCreatePairsOff)
    return tyro.cli(options, prog=program, args=arguments, config=markers, **settings)
