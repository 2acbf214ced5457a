"""The commands. Every module in this folder is a command, and is named after it.

To add a command, add one module that has:

- a one-line docstring, which --help shows;
- `HELP_ORDER`, a number: --help lists the commands from the lowest to the highest;
- `add_flags(parser)`, which declares its arguments;
- `run(args)`, which calls the library and prints the result.

--help imports every command. So import the library, NumPy and polars inside `run`, or it
becomes slow. Commands do not import each other: what they share belongs in `cli/`.
"""
