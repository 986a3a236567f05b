"""Sets the scores and select_k beside scikit-learn, and counts how often each way finds the published k."""

from collections import Counter

from harness import Figures, duration, make_parser, measure_all, print_table, ratio
from libraries import SEEDERS
from measure import SCORES
from workloads import Unavailable, load

from kmeans_c import ISODATA, select_k
from kmeans_c._selection import decide

PUBLISHED_KS = dict.fromkeys(["s1", "s2", "s3", "s4", "r15"], 15)
PUBLISHED_KS |= {"a1": 20, "a2": 35, "a3": 50, "unbalance": 8, "birch1": 100, "birch2": 100, "d31": 31}
CRITERIA = ["calinski_harabasz", "silhouette", "davies_bouldin", "elbow", "gap"]


def timing(name: str, figures: Figures) -> str:
    return f"{duration(figures['kmeans-c'][name])}, **{ratio(figures, name, 'scikit-learn'):.1f}x**"


def scores_row(figures: Figures) -> dict[str, str]:
    return {name: timing(name, figures) if name in figures["scikit-learn"] else "refuses CSR" for name in SCORES}


def selection_row(figures: Figures) -> dict[str, str]:
    found = {f"{library}'s k": str(figures[library]["k"]) for library in SEEDERS}
    return {"select_k": timing("selection", figures)} | found


def tally(counts: list[int]) -> str:
    """The commonest answer and, unless every seed gave it, how many did."""
    count, times = Counter(counts).most_common(1)[0]
    return str(count) if times == len(counts) else f"{count} ({times}/{len(counts)})"


def find_counts(X: object, k: int, seeds: range) -> dict[str, str]:
    results = [select_k(X, range(2, 2 * k + 1), criterion="gap", random_state=seed) for seed in seeds]
    automatic = [result.choices[decide(result.choices, result.calinski_harabasz)] for result in results]
    row = {"Published": str(k), "auto": tally(automatic)}
    row |= {name: tally([result.choices[name] for result in results]) for name in CRITERIA}
    for start in 5, 30:
        row[f"ISODATA from {start}"] = tally([ISODATA(start, random_state=seed).fit(X).n_clusters_ for seed in seeds])
    return row


def main() -> None:
    parts = ["scores", "selection", "counts"]
    parser = make_parser(__doc__)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    if "scores" in options.only:
        workloads = options.workloads or ["cities", "flights", "fashion-10", "news-20"]
        print_table("Scores", measure_all("scores", SEEDERS, workloads, options), scores_row)
    if "selection" in options.only:
        workloads = options.workloads or ["s1-15", "a3-50"]
        print_table("select_k", measure_all("selection", SEEDERS, workloads, options), selection_row)
    rows = {}
    for name, k in PUBLISHED_KS.items() if "counts" in options.only else ():
        try:
            rows[name] = find_counts(*load(f"{name}-{k}", options.data), range(options.seeds))
        except Unavailable as reason:
            print(f"Skipped {name}: {reason}.")
    print_table("The k that each way finds", rows, dict)


if __name__ == "__main__":
    main()
