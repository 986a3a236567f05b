"""Times Lloyd steps, predict and seeding beside the peers."""

from harness import Figures, against_fastest, duration, make_parser, measure_all, print_table, ratio
from libraries import OURS, PEERS, SEEDERS
from workloads import WORKLOADS


def steps_row(figures: Figures) -> dict[str, str]:
    return against_fastest(figures, "steps") | {
        "Held to AVX2": f"{ratio(figures, 'steps', ours='kmeans-c avx2'):.1f}x" if "kmeans-c avx2" in figures else "",
        "Inertia": f"{figures['kmeans-c']['inertia']:.7g}",
        "scikit-learn's": f"{figures['scikit-learn']['inertia']:.7g}",
    }


def settings_row(figures: Figures) -> dict[str, str]:
    memory, size = figures["kmeans-c"]["memory"], figures["data"]["bytes"]
    forced = min(figures[f"kmeans-c {algorithm}"]["steps"] for algorithm in ("lloyd", "elkan"))
    return {
        '"auto" to scikit-learn': f"{ratio(figures, 'steps', 'scikit-learn'):.1f}x",
        '"lloyd" to its "lloyd"': f"{ratio(figures, 'steps', 'scikit-learn', 'kmeans-c lloyd'):.1f}x",
        '"elkan" to its "elkan"': f"{ratio(figures, 'steps', 'scikit-learn elkan', 'kmeans-c elkan'):.1f}x",
        '"auto" to our best forced': f"{forced / figures['kmeans-c']['steps']:.2f}x",
        "Threads to one": f"{ratio(figures, 'steps', 'kmeans-c 1 thread'):.2f}x",
        "Extra peak / data, MiB": f"{memory / 2**20:.0f} / {size / 2**20:.0f}",
    }


def predict_row(figures: Figures) -> dict[str, str]:
    return against_fastest(figures, "predict") | {
        "One row": duration(figures["kmeans-c"]["row"]),
        "To scikit-learn": f"{ratio(figures, 'row', 'scikit-learn'):.1f}x",
    }


def seeding_row(figures: Figures) -> dict[str, str]:
    ours, theirs = figures["kmeans-c"], figures["scikit-learn"]
    error = (ours["error"] ** 2 + theirs["error"] ** 2) ** 0.5 / theirs["inertia"]
    change = f"{ours['inertia'] / theirs['inertia'] - 1:+.2%} ± {error:.2%}"
    return against_fastest(figures, "seeding") | {"Mean inertia, to the peer's": change}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}, or shape numbers; default: all ten"
    )
    parser.add_argument("--seeding", action="store_true", help="time kmeans_plusplus, not Lloyd steps and predict")
    options = parser.parse_args()
    workloads = map(str, range(*options.sweep)) if options.sweep else options.workloads or WORKLOADS
    if options.seeding:
        print_table("kmeans_plusplus", measure_all("seeding", SEEDERS, workloads, options), seeding_row, "seeding")
        return
    results = measure_all("steps", OURS | PEERS, workloads, options)
    print_table("25 Lloyd steps", results, steps_row, "steps")
    print_table("Settings", results, settings_row)
    print_table("predict", results, predict_row, "predict")


if __name__ == "__main__":
    main()
