"""Optuna's TPE with its default settings, asking bench/tuner/tpe.ts for each score over JSON lines."""

import json
import sys

import optuna

optuna.logging.set_verbosity(optuna.logging.ERROR)


def say(message):
    print(json.dumps(message), flush=True)


def suggest(trial, name, knob):
    if "options" in knob:
        return trial.suggest_categorical(name, knob["options"])
    pick = trial.suggest_int if knob["kind"] == "integer" else trial.suggest_float
    return pick(name, knob["low"], knob["high"], log=knob["log"])


say(optuna.__version__)
for line in sys.stdin:
    task = json.loads(line)
    names = [str(axis) for axis in range(len(task["ranges"]))]
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=task["seed"]))
    study.enqueue_trial(dict(zip(names, task["guess"])))
    for _ in range(task["trials"]):
        trial = study.ask()
        say([suggest(trial, name, knob) for name, knob in zip(names, task["ranges"])])
        score = json.loads(sys.stdin.readline())
        # TPE ignores a trial marked as failed and returns to its region. As the worst score, a crash teaches it.
        study.tell(trial, float("inf") if score is None else score)
    say([study.best_params[name] for name in names])
