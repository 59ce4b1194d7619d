"""Prints the mean length of the routes planned for a few maps. PAWL_SEED draws the maps, so none can be memorised."""

import json
import math
import os
import random

from planner import plan

MAPS, STOPS, STEPS = 3, 100, 12_000


def draw_stops(source, count):
    return [(source.uniform(0, 100), source.uniform(0, 100)) for _ in range(count)]


def route_length(stops, steps, seed):
    route = plan(list(stops), steps, random.Random(seed))
    if sorted(route) != list(range(len(stops))):
        raise SystemExit(f"The route through {len(stops)} stops does not visit each one once.")
    return sum(math.dist(stops[route[k - 1]], stops[route[k]]) for k in range(len(route)))


if __name__ == "__main__":
    source = random.Random(int(os.environ.get("PAWL_SEED", 1)))
    lengths = [route_length(draw_stops(source, STOPS), STEPS, source.random()) for _ in range(MAPS)]
    print(json.dumps({"km": round(sum(lengths) / MAPS, 3)}))
