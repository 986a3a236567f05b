"""Draws the README's chart from the table of 25 Lloyd steps in docs/performance.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def main() -> None:
    section = (DOCS / "performance.md").read_text("utf-8").split("## 25 Lloyd steps")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (\S+) \| [^|]+ \| [^|,]+, ([^|]+) \| \*\*([\d.]+)x", section, re.MULTILINE)
    workloads, peers, ratios = zip(*rows, strict=True)
    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    ax = figure.subplots()
    bars = ax.barh(workloads, [float(ratio) for ratio in ratios], color="#2a6fbb", height=0.7)
    ax.bar_label(bars, [f"{ratio}x  {peer}" for ratio, peer in zip(ratios, peers, strict=True)], padding=4, size=9)
    ax.axvline(1, color="black", linewidth=1)
    ax.set(xlabel="Times as fast as the fastest peer (named), whose speed is 1", xlim=(0, 1.3 * ax.get_xlim()[1]))
    ax.set_title("25 Lloyd steps on two cores", loc="left")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "pictures" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
