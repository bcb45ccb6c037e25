"""`python -m tests.simulation COUNT [FIRST]` runs seeds; `--trace SEED` tells one run's story."""

import multiprocessing
import sys

from tests.simulation.scenario import simulate


def summary(plural, body):
    if plural == "widgets":
        return f"{body['spec']} {body.get('status', {}).get('conditions', [{}])[0].get('type', '')}"
    status, order = body.get("status", {}), body.get("spec", {}).get("order")
    if order:
        work = status.get("work", {})
        steps = [each.get("hook") or each["do"] for each in work.get("steps", [])]
        held = [status.get("current", {}).get("incarnation")]
        held += [each["incarnation"] for each in status.get("retired", [])]
        outcome = (
            work.get("waiting", "")[:60] if work else status.get("result", {}).get("message", "")
        )
        return (
            f"{order['verb']}#{order['serial']} of {order['traversal'].get('epoch')}, took "
            f"{status.get('order')}: {status.get('state')} {held} {steps} {outcome}"
        )
    traversal = status.get("traversal", {})
    failure = status.get("ledger", {}).get("failure", "")
    return f"{status.get('state')} {traversal.get('epoch')} {traversal.get('phase')} {failure}"


def trace(scenario):
    print(scenario.designer.shapes, scenario.designer.hooks, scenario.weather, sep="\n")
    lines, last = [(version + 0.5, f"> {words}") for version, words in scenario.story], {}
    for version, plural, old, new in scenario.server.log:
        name, words = (new or old)["metadata"]["name"], summary(plural, new) if new else "is gone"
        if plural != "secrets" and last.get((plural, name)) != words:
            last[plural, name] = words
            lines.append((version, f"{version} {plural[:6]} {name} {words}"))
    print(*(line for _, line in sorted(lines, key=lambda each: each[0])), sep="\n")


def outcome(seed):
    report = simulate(seed)
    return seed, report.violations, report.crashes


def main(arguments):
    if arguments[0] == "--trace":
        print(*simulate(int(arguments[1]), trace).violations, sep="\n")
        return 0
    count, first = int(arguments[0]), int((arguments[1:] or [0])[0])
    failed = crashes = 0
    with multiprocessing.Pool() as pool:
        for seed, violations, died in pool.imap(outcome, range(first, first + count), 5):
            failed, crashes = failed + bool(violations), crashes + died
            if violations:
                print(f"seed {seed}: {violations[0][-400:]}", flush=True)
    print(f"{count} seeds with {crashes} crashes of the operator: {failed} broke a promise")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
