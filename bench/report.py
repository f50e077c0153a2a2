"""Puts a run's results into docs/performance.md and its chart: `python bench/report.py FILE`."""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from engines import ENGINES

WIN, LOSS, INK = "#2a6fb0", "#c8452d", "#24292f"
AXES = {"batch": "batches of {:,}", "nulls": "{:.0%} null", "selectivity": "{:.0%} kept"}
AXES |= {"threads": "{} threads"}
LIMIT = "Numba"
"""A loop written by hand, with no nulls and no checks. It is no peer."""


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def lead_of(times):
    """The fastest peer's time over udfkit's, and that peer."""
    peer = min(times.keys() - {"udfkit", LIMIT}, key=times.get)
    return times[peer] / times["udfkit"], peer


def races(results):
    """Nanoseconds a row for each engine: at the usual point, and along the axes."""
    usual, varied = defaultdict(dict), defaultdict(dict)
    for result in results:
        info = result["extra_info"]
        if info.get("table") == "matrix":
            if info["axis"]:
                times = varied[f"{info['workload']}, {AXES[info['axis']].format(info['value'])}"]
            else:
                times = usual[f"{info['kind']}: {info['workload']}"]
            times[info["engine"]] = result["stats"]["min"] / info["rows"] * 1e9
    return [
        {label: times for label, times in found.items() if "udfkit" in times and len(times) > 1}
        for found in (usual, varied)
    ]


def race_table(race):
    rows, engines = [], [engine for engine in ENGINES if engine != LIMIT]
    for label, times in race.items():
        shown = {e: f"{t:.2f}" if t < 10 else f"{t:.0f}" for e, t in times.items()}
        fastest, (lead, _) = min(times.keys() - {LIMIT}, key=times.get), lead_of(times)
        shown[fastest] = f"**{shown[fastest]}**"
        verdict = f"{lead:.2f}×" + " **(loss)**" * (lead < 1)
        rows.append([label, *(shown.get(e, "–") for e in engines), verdict, shown.get(LIMIT, "–")])
    return markdown(["ns a row", *engines, "Lead", "Limit"], rows)


def summary(ratios):
    return f"geometric mean {geometric_mean(ratios):.2f}×, least {min(ratios):.2f}×"


def target(info):
    if most := info["at_most"]:
        return f"at most {most}" + " **(missed)**" * (info["ratio"] > most)
    if least := info["at_least"]:
        return f"at least {least}" + " **(missed)**" * (info["ratio"] < least)
    return ""


def machine(info):
    cpu, versions = info["cpu"], ", ".join(f"{n} {v}" for n, v in info["versions"].items())
    trial = f" **A trial, at {info['scale']} of the sizes.**" * (info["scale"] != 1)
    vectors = " with AVX-512" * ("avx512f" in cpu.get("flags", ()))
    return (
        f"{cpu.get('brand_raw', info['machine'])}{vectors}, {cpu['count']} cores, "
        f"{info['system']}, Python {info['python_version']}.\n{versions}.{trial}"
    )


def sections(run):
    """The text between each pair of markers, for the parts that the run has."""
    yield "machine", machine(run["machine_info"])
    usual, varied = races(run["benchmarks"])
    if usual:
        leads = summary([lead_of(times)[0] for times in usual.values()])
        yield "matrix", f"{race_table(usual)}\n\nLead over the fastest peer: {leads}."
    if varied:
        yield "axes", race_table(varied)
    infos = [result["extra_info"] for result in run["benchmarks"]]
    if figures := [info for info in infos if info.get("table") == "figures"]:
        rows = [[i["label"], f"{i['ratio']:.3g}", i["detail"], target(i)] for i in figures]
        yield "figures", markdown(["Figure", "Ratio", "Measured", "Target"], rows)
    for name in "apply", "cli":
        if jobs := [info for info in infos if info.get("table") == name]:
            rows = [[i["label"], i["detail"], f"{i['ratio']:.1f}×"] for i in jobs]
            yield name, markdown(["Work", "pandas against udfkit", "Lead"], rows)
    if functions := [info for info in infos if info.get("table") == "functions"]:
        rows = [[i["label"], i["detail"], f"{i['ratio']:.1f}×"] for i in functions]
        table = markdown(["Function", "CPython against udfkit, a row", "Lead"], rows)
        yield "functions", f"{table}\n\nLead: {summary([i['ratio'] for i in functions])}."
    if hosts := [result for result in run["benchmarks"] if "speedup" in result["extra_info"]]:
        rows = [[f"`{r['param']}`", f"{r['extra_info']['speedup']:.1f}×"] for r in hosts]
        yield "hosts", markdown(["Function and host", "Lead over the host's own UDF"], rows)


def draw(race, path):
    """Bars from 1× on a log scale, so that a loss by half is as long as a win by double."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.hashsalt": "udfkit", "text.color": INK, "font.size": 10})
    ranked = sorted((*lead_of(times), label) for label, times in race.items())
    leads = [lead for lead, _, _ in ranked]
    figure = Figure((8.5, 1.2 + 0.32 * len(ranked)), layout="constrained", facecolor="white")
    axes = figure.subplots()
    for place, (lead, peer, _) in enumerate(ranked):
        axes.barh(place, lead - 1, 0.66, left=1, color=WIN if lead >= 1 else LOSS, zorder=2)
        axes.text(max(lead, 1) * 1.03, place, f"{lead:.2f}× {peer}", va="center", size=9)
    low, high = min(min(leads), 1) / 1.25, max(max(leads), 1) * 2.2
    ticks = [2.0**n for n in range(-8, 12) if low <= 2.0**n <= high]
    axes.set(xscale="log", xlim=(low, high), ylim=(-0.6, len(ranked) - 0.4))
    axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    axes.set_yticks(range(len(ranked)), [label for _, _, label in ranked])
    axes.set_xlabel("The fastest peer's time over udfkit's, on one thread. Under 1× is a loss.")
    axes.tick_params(which="both", length=0)
    axes.minorticks_off()
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color="#e6e8eb")
    axes.axvline(1, color=INK, linewidth=1, zorder=3)
    figure.suptitle(f"Lead over the fastest peer: {summary(leads)}", weight="bold")
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="what --benchmark-json wrote")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "docs")
    options = parser.parse_args()
    run, page = json.loads(options.results.read_text()), options.docs / "performance.md"
    text = page.read_text(encoding="utf-8")
    for name, content in sections(run):
        if not (old := re.search(f"<!-- {name} -->(.*)<!-- /{name} -->", text, re.DOTALL)):
            parser.error(f"{page} lacks the markers <!-- {name} --> and <!-- /{name} -->")
        text = f"{text[: old.start(1)]}\n\n{content}\n\n{text[old.end(1) :]}"
    page.write_text(text, encoding="utf-8")
    if usual := races(run["benchmarks"])[0]:
        draw(usual, page.with_suffix(".svg"))


if __name__ == "__main__":
    main()
