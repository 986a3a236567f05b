"""Sets the time and inertia of default fits beside the peers', and beside the best known."""

from argparse import Namespace
from functools import partial

from harness import Figures, against_fastest, duration, make_parser, measure_all, print_table, ratio
from workloads import WORKLOADS

# Upper bounds for the sets that workloads.py credits, not proven optima.
BEST_KNOWN = {
    "s1-15": 8.917650e12,
    "s2-15": 1.327919e13,
    "s3-15": 1.688960e13,
    "s4-15": 1.570557e13,
    "a1-20": 1.214626e10,
    "a2-35": 2.028674e10,
    "a3-50": 2.893742e10,
    "unbalance-8": 2.144921e11,
    "birch1-100": 9.277286e13,
    "birch2-100": 4.567245e11,
    "d31-31": 3393.316,
    "r15-15": 108.6190,
}
IRIS = [152.347952, 78.851441, 57.228473, 46.446182, 39.039987, 34.298230, 29.988944, 27.786092, 25.834055]
IRIS_OPTIMA = {f"iris-{k}": optimum for k, optimum in enumerate(IRIS, 2)}
TABLES = [f"{name}-{k}" for name in ("u1060", "pcb3038") for k in (10, 50, 100)]
TABLES += [f"{name}-{k}" for name in ("wine", "breast_cancer", "digits", "diabetes") for k in (3, 10, 30)]
TABLES += [f"{name}-{k}" for name in ("airports", "planes", "weather") for k in (4, 12, 40)]
TABLES += ["cities", "china", "flights", "flower-32"]
RIVALS = ["scikit-learn x10", "bkmeans"]


def excess(figures: Figures, library: str, target: float) -> str:
    return f"{round(figures[library]['inertia'] / target - 1, 5) + 0:+.3%}"


def quality_row(figures: Figures) -> dict[str, str]:
    best = figures["best"]["inertia"] if "best" in figures else min(figures[peer]["inertia"] for peer in RIVALS)
    peers = {peer: excess(figures, peer, best) for peer in ["scikit-learn", *RIVALS] if peer in figures}
    speed = {"Time": duration(figures["kmeans-c"]["fit"]), "Ratio": f"{ratio(figures, 'fit', 'scikit-learn'):.1f}x"}
    return {"kmeans-c": f"**{excess(figures, 'kmeans-c', best)}**"} | peers | speed


def hits(figures: Figures, library: str) -> str:
    inertias = figures[library]["inertias"]
    return f"{sum(inertia < figures['best']['inertia'] + 1e-6 for inertia in inertias)}/{len(inertias)}"


def iris_row(figures: Figures) -> dict[str, str]:
    count = partial(hits, figures)
    return quality_row(figures) | {
        "Optima": count("kmeans-c"),
        '"thorough"': count("kmeans-c thorough"),
        "scikit-learn's": count("scikit-learn"),
    }


def speed_row(figures: Figures) -> dict[str, str]:
    return against_fastest(figures, "fit") | {
        "Inertia, to scikit-learn's": excess(figures, "kmeans-c", figures["scikit-learn"]["inertia"]),
        "Ratio unrefined": f"{ratio(figures, 'fit', ours='kmeans-c plain'):.1f}x",
    }


def against_known(known: dict[str, float], libraries: list[str], options: Namespace) -> dict[str, Figures]:
    results = measure_all("fits", ["kmeans-c", "scikit-learn", *libraries], known, options)
    return {workload: figures | {"best": {"inertia": known[workload]}} for workload, figures in results.items()}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--speed", nargs="*", metavar="WORKLOAD", help="time these workloads, or all ten")
    parser.set_defaults(seconds=0)
    options = parser.parse_args()
    if options.sweep or options.speed is not None:
        workloads = map(str, range(*options.sweep)) if options.sweep else options.speed or WORKLOADS
        results = measure_all("fits", ["kmeans-c", "kmeans-c plain", "scikit-learn", "Intel"], workloads, options)
        print_table("Default fits", results, speed_row, "fit")
        return
    print_table("To the best known", against_known(BEST_KNOWN, [], options), quality_row)
    print_table("To the optimum", against_known(IRIS_OPTIMA, ["kmeans-c thorough", *RIVALS], options), iris_row)
    results = measure_all("fits", ["kmeans-c", "scikit-learn", *RIVALS], TABLES, options)
    print_table("To the better of bkmeans and ten restarts", results, quality_row)


if __name__ == "__main__":
    main()
