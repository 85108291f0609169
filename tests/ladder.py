"""The solver's stages, and what the report must put first at each."""

# By stage: the findings that the next stage removes.
EXPOSED_HALO = {"transfer-mpi-staging", "idle-mpi-wait"}
CUDA = {
    "naive": {"idle-host-work"},
    "resident": {"uncoalesced-access"},
    "coalesced": {"transfer-small"},
    "packed": {"idle-sync"},
    "queued": EXPOSED_HALO,
    "overlap": {"uncoalesced-access"},
    "tuned": set(),
}
# Where ranks share a GPU, no kernel of a rank's own can hide its halos. `tuned` hands them to MPI
# on the device, if MPI takes that.
CUDA_SHARED = {**CUDA, "overlap": EXPOSED_HALO, "tuned": EXPOSED_HALO}
# libgomp takes longer to start a construct than to wait for one, and longer still with async.
OPENACC = {**{stage: CUDA[stage] for stage in list(CUDA)[:3]}, "packed": {"idle-launch-bound"}}


def arguments(backend, stage, ranks=1):
    """One rank trades halos with itself, and so has a GPU to itself as on a cluster."""
    steps = 100 if stage in ("queued", "overlap", "tuned") else 10
    ring = ["--ring"] if ranks == 1 else []
    return ["--backend", backend, "--stage", stage, "--steps", str(steps), *ring]


def check_ladder(wanted, reports):
    """Each stage's first finding is a planted one, which the next stage lacks."""
    for index, (stage, ids) in enumerate(wanted.items()):
        findings = reports[stage]["findings"]
        if not ids:
            assert findings == [], stage
            continue
        first = findings[0]
        assert first["id"] in ids, stage
        following = list(wanted)[index + 1 : index + 2]
        for later in following if ids != EXPOSED_HALO or wanted is CUDA else []:
            places = [(f["id"], f["file"], f["line"]) for f in reports[later]["findings"]]
            assert (first["id"], first["file"], first["line"]) not in places, later
