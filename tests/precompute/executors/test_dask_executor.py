import os
import socket
import time
import uuid

import pytest

from precompute.executors import cluster as dask_executor
from precompute.executors import open_executor
from precompute.extras import require_extra
from srm_core.errors import InputError
from tests.support.clusters import loopback_cluster

pytestmark = pytest.mark.slow


class Stamped:
    """Gets a new stamp each time that it is unpickled."""

    def __init__(self, offset):
        self.offset, self.stamp = offset, uuid.uuid4().hex

    def __reduce__(self):
        return Stamped, (self.offset,)


def add(shared, item):
    time.sleep(0.02 * (item % 3))
    return shared.offset + item, os.getpid(), shared.stamp


def die_once(marker, item):
    if item == 3 and not marker.exists():
        marker.touch()
        os._exit(1)
    return item * item


def refuse(_, item):
    raise InputError(f"Item {item} is bad.")


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster() as running:
        yield running


def test_results_keep_their_order_and_shared_travels_once(cluster):
    shared = Stamped(100)
    with open_executor(scheduler=cluster.scheduler_address) as executor:
        results = [each for _ in range(3) for each in executor.map(add, shared, range(6))]
        assert list(executor.map(add, shared, [])) == []
    assert [value for value, _, _ in results] == [*range(100, 106)] * 3
    assert len({pid for _, pid, _ in results}) == 2
    assert len({stamp for _, _, stamp in results}) == 2
    assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("srm-lab")]


def test_two_open_maps_keep_their_own_shared(cluster):
    with open_executor(scheduler=cluster.scheduler_address) as executor:
        first, second = (executor.map(add, Stamped(offset), range(8)) for offset in (10, 20))
        assert [b[0] - a[0] for a, b in zip(first, second, strict=True)] == [10] * 8


def test_bad_input_on_a_worker_keeps_its_message(cluster):
    with (
        pytest.raises(InputError, match="Item 7 is bad"),
        open_executor(scheduler=cluster.scheduler_address) as executor,
    ):
        list(executor.map(refuse, None, [7]))


def test_a_killed_worker_loses_nothing(cluster, tmp_path):
    with open_executor(scheduler=cluster.scheduler_address) as executor:
        squares = list(executor.map(die_once, tmp_path / "died", range(10)))
    assert (tmp_path / "died").exists()
    assert squares == [item * item for item in range(10)]


def test_a_missing_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(dask_executor, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with (
            pytest.raises(InputError, match="No Dask scheduler answers"),
            open_executor(1, address),
        ):
            pass


@pytest.mark.parametrize(("jobs", "scheduler", "cause"), [(2, "x", "not both"), (1, "", "empty")])
def test_contradictory_options_are_refused_before_connecting(jobs, scheduler, cause, monkeypatch):
    monkeypatch.setattr(dask_executor, "Client", None)
    with pytest.raises(InputError, match=cause), open_executor(jobs, scheduler):
        pass


def test_a_missing_extra_gives_the_install_command():
    require_extra("dask", "distributed")
    with pytest.raises(InputError, match=r"needs not_a_module,.*pip install -e '\.\[dask\]'"):
        require_extra("dask", "distributed", "not_a_module")
