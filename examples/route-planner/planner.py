"""Plans a short round trip through a list of stops, by simulated annealing."""

import math

# Temperatures are in units of the usual distance from a stop to its nearest neighbour.
START_TEMPERATURE = 2.0  # tune: 0.05..10.0 log
END_TEMPERATURE = 0.01  # tune: 0.001..1.0 log
COOLING = "geometric"  # tune: "geometric"|"linear"
NEIGHBOURS = 15  # tune: 2..60 log
REVERSAL_SHARE = 0.5  # tune: 0.0..1.0
GREEDY_START = False  # tune: True|False


def temperature(progress):
    if COOLING == "linear":
        return START_TEMPERATURE + (END_TEMPERATURE - START_TEMPERATURE) * progress
    return START_TEMPERATURE * (END_TEMPERATURE / START_TEMPERATURE) ** progress


def greedy_route(distance):
    route, left = [0], set(range(1, len(distance)))
    while left:
        route.append(min(left, key=distance[route[-1]].__getitem__))
        left.remove(route[-1])
    return route


def plan(stops, steps, random):
    """Returns the stops' indexes in the order to visit them, having tried `steps` changes."""
    count = len(stops)
    if count < 4:
        return list(range(count))
    distance = [[math.dist(a, b) for b in stops] for a in stops]
    nearest = [
        sorted((b for b in range(count) if b != a), key=distance[a].__getitem__)[:NEIGHBOURS] for a in range(count)
    ]
    unit = sum(distance[a][nearest[a][0]] for a in range(count)) / count
    route = greedy_route(distance) if GREEDY_START else list(range(count))

    for step in range(steps):
        # Each change brings stop b right behind a nearby stop a.
        i = random.randrange(count)
        a, after_a = route[i], route[(i + 1) % count]
        b = random.choice(nearest[a])
        if b == after_a:
            continue
        j = route.index(b)
        before_b, after_b = route[j - 1], route[(j + 1) % count]
        allowed = -unit * temperature(step / steps) * math.log(1 - random.random())
        change = distance[a][b] - distance[a][after_a] - distance[b][after_b]
        if random.random() < REVERSAL_SHARE:
            if change + distance[after_a][after_b] <= allowed:
                first, last = min(i, j) + 1, max(i, j) + 1
                route[first:last] = reversed(route[first:last])
        elif change + distance[b][after_a] + distance[before_b][after_b] - distance[before_b][b] <= allowed:
            route.insert(i if j < i else i + 1, route.pop(j))
    return route
