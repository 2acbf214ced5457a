"""A real cluster: two worker processes on loopback."""

import copy
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import cloudpickle
import dask
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from polars.testing import assert_frame_equal

import rankwise
from rankwise import InputError, cli
from rankwise.core import cluster as reaching
from rankwise.explanation.inputs.settings import MAX_MIDDLE
from rankwise.reading.stream import source
from rankwise.reading.stream.folders import find_files
from rankwise.reading.table import Table

N_ROWS = 150_000
STARTS = [0, 0, 3_000, 7_400, 7_600, 30_000, 30_000, 60_000, 90_000, 142_400, 142_600, N_ROWS]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=tmp_path_factory.mktemp("workers"),
        silence_logs=60,
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture(scope="module")
def table(customers):
    """Sorted, so that the rows that tie at each cut lie in three parts."""
    return customers(N_ROWS).sort("risk", maintain_order=True).drop("since")


@pytest.fixture(scope="module")
def parts(table, split, tmp_path_factory):
    return split(table, tmp_path_factory.mktemp("parts"), STARTS)


@pytest.fixture(scope="module")
def held(table):
    for cut in (7_500, 142_500):
        assert table["risk"][cut - 101] == table["risk"][cut + 101]
    return rankwise.explain(table, score="risk")


def test_workers_find_the_same_rules_and_send_only_ends_and_sample(
    client, parts, held, monkeypatch
):
    received, compute = [], dask.compute

    def spy(*tasks, **options):
        results = compute(*tasks, **options)
        received.extend(r.frame.height for r in results if isinstance(r, Table))
        return results

    def refuse(*_, **__):
        raise AssertionError("The client read rows.")

    monkeypatch.setattr(dask, "compute", spy)
    monkeypatch.setattr(pl.LazyFrame, "collect_batches", refuse)
    ex = rankwise.explain(parts, score="risk")
    assert_frame_equal(ex.rules, held.rules)
    assert_frame_equal(ex.ends, held.ends)
    assert MAX_MIDDLE <= sum(received) - ex.n_top - ex.n_bottom < 1.06 * MAX_MIDDLE


@pytest.mark.slow
def test_a_cluster_and_one_machine_draw_the_same_sample(cluster, parts, monkeypatch):
    options = {"score": "risk", "group": "region", "target": "left", "id": "name"}
    remote = rankwise.explain(parts, scheduler=cluster.scheduler_address, **options)
    monkeypatch.setattr("rankwise.reading.opening.MAX_HELD_CELLS", 0)
    local = rankwise.explain(parts, **options)
    assert remote.to_dict() == local.to_dict()
    assert remote.why("C000007") == local.why("C000007")


def test_a_result_outlives_its_client(cluster, parts, held):
    with Client(cluster):
        ex = rankwise.explain(parts, score="risk")
    assert ex.why(70_000).place == copy.deepcopy(ex).why(70_000).place == held.why(70_000).place


def die_once(partition, marker):
    """Kill the worker that first gets here with every column, which is in the last pass."""
    if len(partition):
        try:
            Path(marker).touch(exist_ok=False)
        except FileExistsError:
            return partition
        os.kill(os.getpid(), signal.SIGKILL)
    return partition


@pytest.fixture(scope="module", autouse=True)
def _sent_by_value():
    """The workers cannot import this module."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


@pytest.mark.slow
def test_a_worker_killed_in_mid_run_changes_nothing(
    client, table, parts, held, tmp_path, monkeypatch
):
    marker, fold = tmp_path / "killed", source.Source.fold
    marker.touch()

    def armed_for_the_last_pass(self, job, *more):
        if len(job.columns) > 1:
            marker.unlink()
        return fold(self, job, *more)

    monkeypatch.setattr(source.Source, "fold", armed_for_the_last_pass)
    frame = dd.from_map(
        lambda path: pl.read_parquet(path).to_pandas(),
        find_files([parts]),
    )
    before = set(client.run(os.getpid).values())
    ex = rankwise.explain(
        frame.map_partitions(die_once, str(marker), meta=frame._meta), score="risk"
    )
    client.wait_for_workers(2)
    assert len(before & set(client.run(os.getpid).values())) == 1
    assert_frame_equal(ex.rules, held.rules)
    assert_frame_equal(ex.ends, held.ends)


class Witness(rankwise.LogLinearRanker):
    """Leaves a file named for each process that fits it."""

    folder = None

    def fit(self, X, Y):
        Path(self.folder, str(os.getpid())).touch()
        return super().fit(X, Y)


@pytest.mark.slow
def test_evaluate_spreads_its_folds_over_the_workers(client, tmp_path):
    X = np.random.default_rng(0).normal(size=(120, 3))
    Y = rankwise.from_scores(X + np.random.default_rng(1).normal(size=X.shape))
    ranker = type("Local", (Witness,), {"folder": str(tmp_path)})()
    remote = rankwise.evaluate(ranker, X, Y, repeats=3, missing=(0, 0.3))
    assert {int(path.name) for path in tmp_path.iterdir()} == set(client.run(os.getpid).values())
    local = rankwise.evaluate(ranker, X, Y, repeats=3, missing=(0, 0.3), n_jobs=1)
    assert_frame_equal(remote.scores, local.scores)


def test_the_commands_take_a_scheduler(cluster, table, split, tmp_path, capsys):
    table = table.sample(3_000, seed=0).with_columns(L1="age", L2="risk", L3=pl.lit(30))
    csv = split(table, tmp_path, [1_000], "csv")
    evaluate = ["evaluate", str(tmp_path / "part-0.csv"), "--labels", "L*", "--best", "low"]
    evaluate += ["--repeats", "1", "--method", "loglinear"]
    for command in (["explain", csv, "--score", "risk"], evaluate):
        outputs = []
        for more in ([], ["--scheduler", cluster.scheduler_address]):
            assert cli.run([*command, *more]) == 0
            outputs.append(capsys.readouterr().out)
        assert outputs[0] == outputs[1] != ""


def test_bad_input_on_a_worker_is_named_as_usual(client, table, split, tmp_path):
    parts = split(table.head(100), tmp_path, [50])
    table.head(5).drop("age").write_parquet(tmp_path / "part-9.parquet")
    with pytest.raises(InputError, match=r"part-9\.parquet lacks 'age'"):
        rankwise.explain(parts, score="risk")


def test_a_frame_in_memory_is_not_for_the_workers(client, table):
    with pytest.raises(InputError, match="files that they can reach"):
        rankwise.explain(table, score="risk", scheduler=client)


def test_workers_of_another_version_are_refused_or_passed_over(client, parts, held, monkeypatch):
    monkeypatch.setattr(reaching, "__version__", "99")
    with pytest.raises(InputError, match="lacks rankwise 99"):
        rankwise.explain(parts, score="risk", scheduler=client)
    with pytest.raises(InputError, match="lacks rankwise 99"):
        rankwise.explain(dd.read_parquet(parts), score="risk")
    ex = rankwise.explain(parts, score="risk")
    assert_frame_equal(ex.rules, held.rules)
    assert "cluster-not-used" in [note.code for note in ex.notes]
    with pytest.warns(UserWarning, match="client is not used"), parallel_config("sequential"):
        evaluate_briefly()


def evaluate_briefly(**options):
    X = np.random.default_rng(0).normal(size=(30, 3))
    ranker = rankwise.LogLinearRanker()
    return rankwise.evaluate(ranker, X, rankwise.from_scores(X), repeats=1, folds=2, **options)


@pytest.mark.parametrize("way", ["files", "frame", "configured", "evaluate", "joblib"])
def test_each_task_refuses_a_worker_with_other_code(client, parts, way, monkeypatch):
    """The first check misses these workers, as it does those that join or restart later."""
    monkeypatch.setattr(reaching, "_workers_with_other_code", lambda _: [])
    monkeypatch.setattr(reaching, "fingerprint", lambda: "other code")
    part = parts.replace("*", "2")  # The oldest Dask that we allow cannot read the empty parts.

    def run():
        match way:
            case "files":
                rankwise.explain(parts, score="risk")
            case "frame":
                rankwise.explain(dd.read_parquet(part), score="risk")
            case "configured":
                monkeypatch.setattr("rankwise.reading.opening.open_client", lambda: None)
                rankwise.explain(dd.read_parquet(part), score="risk")
            case "evaluate":
                evaluate_briefly()
            case "joblib":
                with parallel_config("dask"):
                    evaluate_briefly(n_jobs=2)

    with pytest.raises(InputError, match="A worker lacks rankwise"):
        run()


def test_a_task_is_refused_where_rankwise_is_missing(monkeypatch):
    sent = cloudpickle.dumps(reaching.checked(find_files))
    for name in [name for name in sys.modules if name.partition(".")[0] == "rankwise"]:
        monkeypatch.setitem(sys.modules, name, None)
    task = cloudpickle.loads(sent)
    with pytest.raises(ImportError, match="A worker lacks rankwise"):
        task([])


def test_the_fingerprint_follows_the_code_and_not_its_folder(tmp_path, monkeypatch):
    own = reaching.fingerprint.__wrapped__()
    package = Path(rankwise.__file__).parent
    shutil.copytree(package, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(reaching, "__file__", str(tmp_path / "copy/core/cluster.py"))
    assert reaching.fingerprint.__wrapped__() == own
    (tmp_path / "copy/rules/rule.py").write_text("changed = True")
    assert reaching.fingerprint.__wrapped__() != own


@pytest.mark.parametrize("way", ["open client", "client", "address"])
def test_workers_are_asked_for_their_version_once_in_a_call(client, parts, way, monkeypatch):
    asked, run = [], Client.run
    monkeypatch.setattr(Client, "run", lambda *a, **k: asked.append(1) or run(*a, **k))
    scheduler = {"client": client, "address": client.scheduler.address}.get(way)
    ex = rankwise.explain(parts, score="risk", columns=["age"], scheduler=scheduler)
    assert len(asked) == 1
    ex.why(70_000)
    assert len(asked) == 2


def test_notes_come_back_from_the_workers_with_their_fields(client, tmp_path):
    for k, ranks in enumerate([range(1, 41), [f"={n}" for n in range(41, 81)]]):
        pl.DataFrame({"rank": ranks, "x": range(40)}).write_csv(tmp_path / f"{k}.csv")
    notes = rankwise.explain(tmp_path / "*.csv", score="rank", scheduler=client).notes
    assert ("read-as-ranks", "info", ("rank",)) in [
        (n.code, n.severity, n.columns) for n in notes[:1]
    ]


def test_an_address_where_nothing_answers_is_named(parts, monkeypatch):
    monkeypatch.setattr(reaching, "CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            rankwise.explain(parts, score="risk", scheduler=f"127.0.0.1:{silent.getsockname()[1]}")
