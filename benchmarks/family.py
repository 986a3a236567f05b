"""Sets mini-batch, bisecting and streamed fits beside scikit-learn's, and the cosine beside the Euclidean distance."""

from functools import partial

from harness import Figures, duration, make_parser, measure_all, print_table, ratio
from libraries import FAMILY, SEEDERS
from workloads import WORKLOADS


def member_row(member: str, figures: Figures) -> dict[str, str]:
    ours, theirs = figures[f"kmeans-c {member}"], figures[f"scikit-learn {member}"]
    return {
        "Time": duration(ours["fit"]),
        "Ratio": f"**{theirs['fit'] / ours['fit']:.1f}x**",
        "Inertia": f"{ours['inertia'] / theirs['inertia'] - 1:+.2%}",
    }


def stream_row(figures: Figures) -> dict[str, str]:
    ours, theirs = figures["kmeans-c"], figures["scikit-learn"]
    return {
        "Shuffled: ratio": f"{ratio(figures, 'shuffled', 'scikit-learn'):.1f}x",
        "Inertia": f"{ours['shuffled inertia'] / theirs['shuffled inertia'] - 1:+.1%}",
        "Sorted: ratio": f"{ratio(figures, 'sorted', 'scikit-learn'):.1f}x",
        "Inertia, to shuffled": f"{ours['sorted inertia'] / ours['shuffled inertia'] - 1:+.1%}",
        "scikit-learn's, to its shuffled": f"{theirs['sorted inertia'] / theirs['shuffled inertia'] - 1:+.1%}",
    }


def cosine_row(figures: Figures) -> dict[str, str]:
    plain, cosine = figures["kmeans-c"]["euclidean"], figures["kmeans-c"]["cosine"]
    return {"Euclidean": duration(plain), "Cosine": duration(cosine), "Change": f"{cosine / plain - 1:+.0%}"}


def main() -> None:
    parts = [*FAMILY, "stream", "cosine"]
    parser = make_parser(__doc__)
    parser.add_argument("workloads", nargs="*", help="default: all ten")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    workloads = [*map(str, range(*options.sweep))] if options.sweep else options.workloads or WORKLOADS
    for part in options.only:
        if part == "stream":
            print_table("partial_fit", measure_all("stream", SEEDERS, workloads, options), stream_row)
        elif part == "cosine":
            print_table("Cosine", measure_all("metrics", ["kmeans-c"], workloads, options), cosine_row)
        else:
            results = measure_all("fits", [f"{library} {part}" for library in SEEDERS], workloads, options)
            print_table(part, results, partial(member_row, part))


if __name__ == "__main__":
    main()
