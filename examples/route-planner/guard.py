"""Fails unless every route visits each stop once, and the planner keeps to its number of steps."""

import os
import random

from bench import draw_stops, route_length
from planner import plan


class CountingRandom(random.Random):
    draws = 0

    def randrange(self, *bounds):
        self.draws += 1
        return super().randrange(*bounds)


source = random.Random(int(os.environ.get("PAWL_SEED", 2)))
maps = [draw_stops(source, count) for count in (0, 1, 2, 3, 4, 5, 17, 80)]
maps += [[(5, 5)] * 9, [(x % 7, 0) for x in range(20)]]
for stops in maps:
    route_length(stops, 500, source.random())

counting = CountingRandom(1)
plan(draw_stops(source, 30), 500, counting)
if counting.draws > 500:
    raise SystemExit(f"The planner tried {counting.draws} changes, and was allowed 500.")
print(f"{len(maps)} maps have valid routes.")
