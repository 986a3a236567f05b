"""Results as plain text."""

from collections.abc import Iterable, Sequence


def printable(text: object) -> str:
    """A user's name on one line, with nothing that a terminal would act on."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def figure(value: float) -> str:
    if value != value:
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.5g}"


def tabulate(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The last column is text, and the others are set to the right."""
    lines = [heading, *rows]
    widths = [max(len(line[column]) for line in lines) for column in range(len(heading) - 1)]
    return "\n".join("  ".join([*map(str.rjust, line, widths, strict=False), line[-1]]).rstrip() for line in lines)
