"""The CPU benchmarks. Run them on an idle machine:  python bench/run.py [NAME...]

Each replaces its entry in bench/results/cpu.json, and the docs' tables are built again from that.
"""

import json
import os
import sys
from pathlib import Path

for forced in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # the peers get their best kernels
    os.environ.pop(forced, None)
sys.path.append(str(Path(__file__).resolve().parents[1]))

import borrowing  # noqa: E402
import ceiling  # noqa: E402
import describing  # noqa: E402
import doubt  # noqa: E402
import extraction  # noqa: E402
import figures  # noqa: E402
import flaws  # noqa: E402
import fusion  # noqa: E402
import learning  # noqa: E402
import many_cores  # noqa: E402
import measures  # noqa: E402
import people  # noqa: E402
import stages  # noqa: E402
import sweep  # noqa: E402
import sweep_calls  # noqa: E402
import throughput  # noqa: E402
import units  # noqa: E402
from harness import ROOT, WORK, machine, record  # noqa: E402

BENCHMARKS = [
    extraction.landmarks,
    extraction.start_up,
    throughput.throughput,
    stages.stages,
    many_cores.many_cores,
    extraction.memory,
    extraction.descriptors,
    extraction.decoders,
    extraction.fan,
    extraction.bulk,
    extraction.other_tools,
    ceiling.host_ceiling,
    measures.expressions,
    measures.gaze,
    measures.typical,
    describing.describe,
    describing.frame_rates,
    people.identity,
    people.photographs,
    people.dissolves,
    people.crowds,
    flaws.flaw_limits,
    flaws.flaw_covers,
    flaws.flaw_freezes,
    flaws.flaw_cost,
    learning.kmeans,
    learning.accuracy,
    learning.scaling,
    learning.merging,
    learning.paper_size,
    borrowing.borrowing,
    borrowing.ratings,
    doubt.doubt,
    doubt.leaks,
    doubt.many_segments,
    fusion.sparse,
    fusion.takes,
    fusion.intensity,
    fusion.suggestions,
    fusion.run_times,
    units.sift,
    units.svms,
    units.optimality,
    units.portraits,
    units.grid,
    sweep.commands,
    sweep_calls.calls,
]

if __name__ == "__main__":
    known, results = {each.__name__: each for each in BENCHMARKS}, ROOT / "bench/results/cpu.json"
    if set(sys.argv[1:]) - set(known):
        sys.exit(f"the benchmarks are: {' '.join(known)}")
    WORK.mkdir(exist_ok=True)
    known_machine = json.loads(results.read_text())["machine"] if results.exists() else {}
    now = machine()  # a peer that is not installed keeps the version that its figures are from
    now["versions"] = known_machine.get("versions", {}) | now["versions"]
    record(results, "machine", now)
    for name in sys.argv[1:] or known:
        record(results, name, known[name]())
    figures.main()
