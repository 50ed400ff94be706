"""SPIN and pm4py, on Handsel's exports, reach Handsel's verdicts.

usage: python3 tests/peers/verdicts.py PATH/TO/handsel
"""
import json
import pathlib
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pm4py
from pm4py.objects.petri_net.inhibitor_reset import semantics

HANDSEL = str(pathlib.Path(sys.argv[1]).resolve())
HERE = pathlib.Path(__file__).resolve().parent
CASES = HERE.parent / "cases"
CLAIMS = HERE / "claims.hsl"


def run(*command, folder=None):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert done.returncode < 2 and done.stdout, (command, done.stdout, done.stderr)
    return done.stdout


def verify(subject):
    return json.loads(run(HANDSEL, "verify", *subject, "--json"))


def hold_against_spin(subject, remembers):
    ours, model = verify(subject), run(HANDSEL, "export", *subject, "--to", "promela")
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "model.pml").write_text(model)
        # Without -o2, SPIN drops the variables that nothing reads.
        run("spin", "-o2", "-a", "model.pml", folder=folder)
        for flags in [["-o", "claims"], ["-DNOCLAIM", "-o", "states"]]:
            subprocess.run(["cc", "-w", *flags, "pan.c"], cwd=folder, check=True)
        stored = int(re.search(r"(\d+) states, stored", run("./states", "-w12", folder=folder))[1])
        holds = {
            name: "errors: 0" in run("./claims", "-a", "-w12", "-N", name, folder=folder)
            for name in re.findall(r"^ltl (\w+)", model, re.M)
        }

    def never(prefix):
        return sorted(name[len(prefix):] for name in holds if name.startswith(prefix) and holds[name])

    # SPIN also tells states apart by what constraints, outcomes and comparisons remember.
    assert stored >= ours["states"] if remembers else stored == ours["states"], (subject, stored)
    assert never("never_enabled_") == sorted(ours["dead_messages"]), subject
    assert never("never_earns_") == sorted(ours["empty_outcomes"]), subject
    assert holds["never_complete"] == (ours["runs"] == 0), subject
    for checked in ours["properties"]:
        assert holds["property_" + checked["name"]] == checked["holds"], (subject, checked)
    return len(holds)


def hold_against_pm4py(subject):
    ours = verify(subject)
    with tempfile.NamedTemporaryFile("w", suffix=".pnml") as file:
        file.write(run(HANDSEL, "export", *subject, "--to", "pnml"))
        file.flush()
        net, start, _ = pm4py.read_pnml(file.name, auto_guess_final_marking=True)
    markings, unvisited, fired, has_dead_marking = {start}, [start], set(), False
    while unvisited:
        marking = unvisited.pop()
        enabled = semantics.enabled_transitions(net, marking)
        has_dead_marking |= not enabled and not is_done(marking)
        for transition in enabled:
            fired.add(transition.label)
            following = semantics.execute(transition, net, marking)
            if following not in markings:
                markings.add(following)
                unvisited.append(following)
    never_fired = {transition.label for transition in net.transitions} - fired
    if "agents" not in ours:
        assert len(markings) == ours["states"], (subject, len(markings))
        assert sorted(name.split(": ")[1] for name in never_fired) == sorted(ours["dead_messages"]), subject
        return len(markings)
    findings = ours["agents"]["findings"]
    assert len(markings) == ours["agents"]["markings"], (subject, len(markings))
    dead_rules = {finding["subject"] for finding in findings if finding["kind"] == "dead_rule"}
    assert {name for name in never_fired if ": " in name} == dead_rules, (subject, never_fired)
    if subject[0] == CLAIMS:
        assert has_dead_marking == any(finding["kind"] in ("deadlock", "stall") for finding in findings), subject
    return len(markings)


def is_done(marking):
    """For the purchases."""
    return {"pay", "goods"} <= {place.properties["place_name_tag"] for place in marking}


def of(file, *protocols):
    return [(file, "-p", protocol) for protocol in protocols]


plain = of(CASES / "purchase.hsl", "Purchase", "Reminded", "Standoff") + of(CLAIMS, "Returning")
remembering = of(CASES / "exchange.hsl", "Exchange", "Approval") + of(CLAIMS, "Ordering")
with ThreadPoolExecutor(2) as pool:
    jobs = [(subject, False) for subject in plain] + [(subject, True) for subject in remembering]
    claims = sum(pool.map(lambda job: hold_against_spin(*job), jobs))
print(f"SPIN agrees on {claims} claims of {len(jobs)} protocols")

nets = plain[:3] + of(CLAIMS, "Waiting", "Trusting") + [("order",), ("loan",), ("market",), ("contract-net",)]
print(f"pm4py agrees on {sum(map(hold_against_pm4py, nets))} markings of {len(nets)} nets")
