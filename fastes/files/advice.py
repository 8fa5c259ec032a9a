"""How the reader's messages name its options."""

from fastes.base.errors import option, worded

FLAGS = {"groups": "--pool-by", "flags": "--exclude"}


def setting(name: str, *values: str) -> str:
    """`time_col= (--time)` in Python, since the same file is often tried both ways; `--time` under a command."""
    flag = FLAGS.get(name) or "--" + name.removesuffix("_col").replace("_", "-")
    return option(name, *values or [...]) + worded(f" ({flag})", command="")


def ask_for_ids() -> str:
    return f"Name the column that tells the series apart with {setting('id_col')}."
