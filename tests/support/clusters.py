"""A real Dask cluster of worker processes on loopback."""

from contextlib import contextmanager

from distributed import LocalCluster


@contextmanager
def loopback_cluster(workers=2):
    with LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        memory_limit=0,
    ) as cluster:
        yield cluster
