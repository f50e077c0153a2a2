"""Runs the fuzzers in turn, for as long as asked.

A fuzzer is a module of this folder with a function `fuzz(seed)`, which does a second or so of
work that depends on the seed alone, and returns how many cases it tried and a text for each fault.
"""

import argparse
import faulthandler
import importlib
import random
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

FUZZERS = ["trees", "bodies", "parsers", "elementary", "groups", "applied", "sql_patterns"]


def main():
    parser = argparse.ArgumentParser(description="Compare udfkit with its oracles on random cases.")
    parser.add_argument("--seconds", type=float, default=60, help="0 runs one seed")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="the first")
    parser.add_argument("--only", choices=FUZZERS)
    options = parser.parse_args()

    names = [options.only] if options.only else FUZZERS
    fuzzers = {name: importlib.import_module(f"fuzz.{name}").fuzz for name in names}
    seeds, cases, faults, spent = Counter(), Counter(), Counter(), Counter()
    while len(seeds) < len(names) or spent.total() < options.seconds:
        name = min(names, key=spent.__getitem__)
        seed, began = options.seed + seeds[name], time.monotonic()
        # Said beforehand, so that the last line names the seed of a crash.
        print(f"{name}: {cases[name]:,} so far, seed {seed}", end="\r", file=sys.stderr, flush=True)
        try:
            count, found = fuzzers[name](seed)
        except Exception:
            count, found = 0, [traceback.format_exc(limit=-8)]
        for fault in found:
            print(f"\n--only {name} --seed {seed} --seconds 0\n{fault}", flush=True)
        seeds[name] += 1
        cases[name] += count
        faults[name] += len(found)
        spent[name] += time.monotonic() - began
    for name in names:
        last = options.seed + seeds[name] - 1
        print(f"{name}: {cases[name]:,} cases, {faults[name]} faults, seeds {options.seed}-{last}")
    return faults.total() > 0


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])
    faulthandler.enable()
    sys.exit(main())
