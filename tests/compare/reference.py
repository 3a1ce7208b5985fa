"""SciPy's paired percentile intervals for two arms: reference.py CSV A B."""

import collections
import csv
import json
import sys

import numpy
import scipy.stats

path, *arms = sys.argv[1:]
with open(path) as file:
    rows = list(csv.DictReader(file.readlines()[1:]))


def task_means(arm, column):
    by_task = collections.defaultdict(list)
    for row in rows:
        if row["arm"] == arm:
            by_task[row["task"]].append(float(row[column]))
    return [numpy.mean(by_task[task]) for task in sorted(by_task)]


def interval(column, contrast):
    result = scipy.stats.bootstrap(
        [task_means(arm, column) for arm in arms],
        lambda a, b, axis: contrast(a.mean(axis), b.mean(axis)),
        paired=True,
        method="percentile",
        n_resamples=200_000,
        random_state=1,
    )
    return list(result.confidence_interval)


intervals = {"score_ci": interval("score", numpy.subtract), "cost_ci": interval("cost_usd", numpy.divide)}
print(json.dumps(intervals))
