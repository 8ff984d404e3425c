"""The flags that label a run, for the commands that play or import one. `RunLabels.from_keywords` reads them."""

from argparse import ArgumentParser


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("labels").add_argument
    add("--name", help="a name for the run, which is shown beside its model's")
    add("--tag", action="append", metavar="KEY=VALUE", help="such as step=500; repeatable, and KEY= removes one")
    add("--custom", action="store_true", help="declare that a scaffold stands behind the agent's endpoint")
