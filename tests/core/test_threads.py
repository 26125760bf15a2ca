import io
import sys
import threading

import pytest
from support import cloud

import lowdim
from lowdim._core import machine, progress
from lowdim._core.threads import each, fold, running, spans


def test_spans_cover_every_row_once():
    for n in (0, 1, 95, 96, 97, 10_000):
        blocks = spans(n, 1e5, 96)
        assert [at for rows in blocks for at in range(n)[rows]] == list(range(n))
        assert all(rows.start % 96 == 0 for rows in blocks)


def test_work_is_shared_and_comes_back_in_order():
    meeting = threading.Barrier(3, timeout=30)
    with running(workers=3):
        assert each(lambda x: (meeting.wait(), -x)[1], range(6)) == [*range(0, -6, -1)]


def test_the_error_is_the_one_that_a_single_thread_would_meet():
    later_failed = threading.Event()

    def fail(at):
        later_failed.set() if at else later_failed.wait(30)
        raise ValueError(f"task {at}")

    with pytest.raises(ValueError, match="task 0"), running(workers=2):
        each(fail, range(2))


def test_each_of_many_short_tasks_runs_once_and_no_thread_is_left():
    before, done = threading.active_count(), []
    with running(workers=4):
        for count in [2, 3, 9] * 300:
            each(done.append, range(count))
            assert sorted(done) == [*range(count)]
            done.clear()
        assert threading.active_count() == before + 3
    assert threading.active_count() == before


def test_an_exit_on_another_thread_reaches_the_caller():
    meeting, caller = threading.Barrier(2, timeout=30), threading.get_ident()

    def task(_):
        meeting.wait()
        if threading.get_ident() != caller:
            sys.exit(7)

    with pytest.raises(SystemExit, match="7"), running(workers=2):
        each(task, range(2))


def test_the_default_follows_the_environment(monkeypatch):
    monkeypatch.setattr(machine.os, "cpu_count", lambda: 64)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(8), False)
    monkeypatch.setattr(machine, "_control_groups", lambda _: [])
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert machine.available_cpus() == 8
    monkeypatch.setenv("OMP_NUM_THREADS", "6,2")
    assert machine.available_cpus() == 6


CONTROL_GROUPS = {
    "version 2": {
        "self": "0::/slurm/job/step",
        "slurm/job/cpu.max": "250000 100000",
        "slurm/job/memory.max": "9000",
        "slurm/job/memory.current": "5000",
        "slurm/job/memory.stat": "anon 2000\nactive_file 1000\ninactive_file 2000",
        "slurm/job/step/cpu.max": "max 100000",
        "slurm/job/step/memory.max": "max",
        "slurm/other/memory.max": "1",
    },
    "version 1": {
        "self": "5:memory:/job/step\n4:cpu,cpuacct:/job/step\n1:name=systemd:/other",
        "cpu/job/cpu.cfs_quota_us": "250000",
        "cpu/job/cpu.cfs_period_us": "100000",
        "cpu/job/step/cpu.cfs_quota_us": "-1",
        "cpu/job/step/cpu.cfs_period_us": "100000",
        "memory/job/memory.limit_in_bytes": "9000",
        "memory/job/memory.usage_in_bytes": "5000",
        "memory/job/memory.stat": "inactive_file 1\ntotal_inactive_file 3000",
    },
    "container": {
        "self": "0::/a/path/on/the/host",
        "cpu.max": "250000 100000",
        "memory.max": "7000",
    },
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
@pytest.mark.parametrize("files", CONTROL_GROUPS.values(), ids=CONTROL_GROUPS)
def test_the_limits_of_ancestor_groups_hold(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "MEMBERSHIPS", tmp_path / "self")
    monkeypatch.setattr(machine, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_cpu_quotas", machine._cpu_quotas.__wrapped__)
    monkeypatch.setattr(machine.os, "cpu_count", lambda: 64)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(8))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert (machine.available_cpus(), machine.available_memory()) == (3, 7000)


def test_a_callable_receives_the_steps_on_the_calling_thread():
    seen = []

    def record(step):
        seen.append((threading.get_ident(), step))

    lowdim.cca(cloud(2500), epochs=3, workers=2, progress=record)
    assert {thread for thread, _ in seen} == {threading.get_ident()}
    assert {"distances", "descent"} <= {step.stage for _, step in seen}
    assert all(0 <= step.done <= (step.total or step.done) for _, step in seen)


@pytest.mark.parametrize(
    ("option", "terminal", "wait", "shown"),
    [
        ("auto", True, 0, True),
        ("auto", True, 1000, False),
        ("auto", False, 0, False),
        (True, False, 1000, True),
        (False, True, 0, False),
    ],
)
def test_when_a_bar_is_shown(option, terminal, wait, shown, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "QUIET_SECONDS", wait)
    lowdim.cca(cloud(), progress=option)
    assert ("descent" in screen.getvalue()) == shown


@pytest.mark.parametrize("option", [True, "auto"])
def test_nothing_about_a_stream_can_end_a_fit(option, monkeypatch):
    closed = io.StringIO()
    closed.close()
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    for stream in (None, closed, object()):
        monkeypatch.setattr(sys, "stderr", stream)
        assert lowdim.cca(cloud(), progress=option).shape == (60, 2)


def test_a_fold_merges_in_order_whichever_part_ends_first():
    last_ended = threading.Event()

    def part(at):
        last_ended.set() if at == 5 else at or last_ended.wait(30)
        return [at]

    with running(workers=2):
        assert fold(part, list.__add__, range(6)) == [*range(6)]
