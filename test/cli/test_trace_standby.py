"""`--standby`, and the requests of `--pid`."""

import contextlib
import fcntl
import json
import os
import re
import shlex
import subprocess
import termios
from pathlib import Path

import pytest
from harness import native_only
from traced import DRIVER, MS, NOBODY, as_job, counts, needs_tracer, row, unwrapped
from trouble import wait_until, wait_until_stuck

pytestmark = needs_tracer
SERVER = (DRIVER, "server", 5, 1)
HOW_TO_START = "Start it with `cuprobe trace --standby -- PROGRAM`."


def request(pid, duration, *options):
    return ["trace", "--pid", pid, "--for", duration, "--floor", "h100", *options]


def ask(cuprobe, pid, *options, duration="400ms", **rest):
    """The ended request, with its `summary`, and its `report` on one line."""
    file = cuprobe.folder / "asked.json"
    file.unlink(missing_ok=True)
    run = cuprobe(*request(pid, duration, "-o", file, *options), real_time=True, **rest)
    run.summary = json.loads(file.read_text()) if file.exists() else None
    run.report = unwrapped(run.stdout + run.stderr)
    return run


class Standby:
    def __init__(self, cuprobe, process):
        self.cuprobe = cuprobe
        self.process = process
        self.pid = int(re.search(rb"--pid (\d+) --for", process.stderr.readline())[1])
        self.first_line = process.stdout.readline()
        self.idle_sockets = self.sockets()

    def ask(self, *options, **rest):
        return ask(self.cuprobe, self.pid, *options, **rest)

    def sockets(self):
        count = 0
        for file in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                count += os.readlink(file).startswith("socket:")
        return count

    @contextlib.contextmanager
    def long_request(self):
        """The asking process, once its request has been accepted."""
        with self.cuprobe.start(*request(self.pid, "600s"), real_time=True) as asker:
            try:
                wait_until(lambda: self.sockets() > self.idle_sockets)
                yield asker
            finally:
                asker.kill()

    def send(self, data):
        """Returns once the program has read it all."""
        os.write(self.process.stdin.fileno(), data)
        wait_until(lambda: not any(fcntl.ioctl(self.process.stdin, termios.FIONREAD, bytes(4))))

    def has_cupti(self):
        return "libcupti" in Path(f"/proc/{self.pid}/maps").read_text()

    def ends_well(self):
        out, err = self.process.communicate(timeout=60)
        assert (self.process.returncode, err) == (0, b"")
        return out.endswith(b": done\n")


@contextlib.contextmanager
def standing_by(cuprobe, *program, **rest):
    arguments = ["trace", "--standby", "--", *program]
    with as_job(cuprobe, *arguments, real_time=True, bufsize=0, **rest) as process:
        yield Standby(cuprobe, process)


def has_steps(run):
    return run.summary["complete"] and run.summary["per_step"]["launches"]["count"] > 0


def test_unasked_it_loads_no_cupti_and_reports_nothing(cuprobe):
    with standing_by(cuprobe, *SERVER, sim="trace=calls") as server:
        server.send(b"x")
        assert not server.has_cupti()
        assert server.ends_well()
    calls = (cuprobe.folder / "calls").read_text()
    assert "cuLaunchKernel" in calls and "cupti" not in calls


def test_each_request_gives_a_report_and_files(cuprobe):
    with standing_by(cuprobe, *SERVER) as server:
        for turn in range(3):
            run = server.ask("-o", f"{turn}.cuprobe", "-o", f"{turn}.html")
            assert has_steps(run) and server.has_cupti()
            assert set(counts(run.summary)) == {"cuLaunchKernel", "cuStreamSynchronize"}
            assert row(run.summary["kernels"], name="relax")["mean_ns"] == 1000
            assert row(run.summary["sites"], call="cuLaunchKernel")["function"] == "run_steps"
            assert "The program runs on, on standby." in run.report
            assert "relax" in (cuprobe.folder / f"{turn}.html").read_text()
            again = cuprobe.json("trace", f"{turn}.cuprobe")
            assert counts(again) == counts(run.summary)
        assert server.ends_well()


def test_the_witness_that_pgrep_finds_stands_for_the_program(cuprobe):
    with standing_by(cuprobe, *SERVER) as server:
        own = server.process.pid
        children = Path(f"/proc/{own}/task/{own}/children").read_text().split()
        (witness,) = set(map(int, children)) - {server.pid}
        assert has_steps(ask(cuprobe, witness))


def test_work_between_requests_is_not_recorded(cuprobe):
    # Each byte starts one step. Only the last may still be under way when the request comes.
    with standing_by(cuprobe, DRIVER, "server", 1, 600_000) as server:
        for _ in range(2):
            for _ in range(5):
                server.send(b"x")
            calls = counts(server.ask(duration="50ms", status=None).summary)
            assert calls.get("cuLaunchKernel", 0) <= 4 and "cuInit" not in calls
        assert server.ends_well()


# The request is so short that the wait is the first thing that it learns of the thread.
def test_a_wait_that_outlasts_the_request_is_reported(cuprobe):
    with standing_by(cuprobe, *SERVER, sim="hang=cuStreamSynchronize:20") as server:
        wait_until_stuck(server.pid)
        wait = row(server.ask(duration="20ms").summary["calls"])
        assert (wait["name"], wait["count"]) == ("cuStreamSynchronize", 1)
        assert wait["total_ns"] == pytest.approx(20 * MS, rel=0.01)


def test_children_are_included_and_can_be_asked_alone(cuprobe):
    child = shlex.join(map(str, SERVER))
    with standing_by(cuprobe, "sh", "-c", f"exec 3<&0; {child} <&3 & {child}; wait") as job:
        assert job.process.stdout.readline() == b"serving\n"
        pids = {process["pid"] for process in job.ask().summary["processes"]}
        assert len(pids - {job.pid}) == 2
        alone = ask(cuprobe, max(pids))
        assert has_steps(alone)
        assert [process["pid"] for process in alone.summary["processes"]] == [max(pids)]
        assert job.ends_well()


def test_a_second_request_is_refused_and_a_killed_one_makes_room(cuprobe):
    with standing_by(cuprobe, *SERVER) as server:
        with server.long_request() as first:
            assert "is being recorded for another request" in server.ask(status=2).report
            assert first.poll() is None
        assert has_steps(server.ask())
        assert server.ends_well()


def test_a_program_that_ends_meanwhile_is_reported(cuprobe):
    with standing_by(cuprobe, *SERVER) as server, server.long_request() as asker:
        wait_until(server.has_cupti)
        assert server.ends_well()
        report = unwrapped(b"".join(asker.communicate(timeout=60)).decode())
        assert asker.returncode == 0
        assert "The program ended during the recording." in report


def test_the_program_outlives_a_cuprobe_that_is_killed_while_it_records(cuprobe):
    with standing_by(cuprobe, *SERVER) as server, server.long_request() as asker:
        wait_until(server.has_cupti)
        server.process.kill()
        assert b"was not recorded" in asker.communicate(timeout=60)[1]
        assert HOW_TO_START in server.ask(status=2).report
        assert server.process.communicate(timeout=60)[0] == b"server: done\n"


def test_a_process_that_is_not_on_standby_is_told_how_to_start(cuprobe, trace):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(list(map(str, SERVER)), **pipes) as plain:
        plain.stdout.readline()
        assert f"{plain.pid} is not on standby" in ask(cuprobe, plain.pid, status=2).report
        assert plain.communicate(timeout=60)[0] == b"server: done\n"
    assert f"there is no process {plain.pid}." in ask(cuprobe, plain.pid, status=2).report
    with trace.running(*SERVER) as traced:
        traced.stdout.readline()
        assert HOW_TO_START in ask(cuprobe, traced.pid, status=2).report
        assert traced.communicate(timeout=60)[0] == b"server: done\n"


def test_only_the_same_user_can_ask(cuprobe, other_user):
    refusal = "Only the user who started it can ask."
    with standing_by(cuprobe, *SERVER) as server:
        assert refusal in ask(other_user, server.pid, status=2, **NOBODY).report
        assert not server.has_cupti() and server.ends_well()
    with standing_by(other_user, *SERVER, **NOBODY) as server:
        assert refusal in ask(cuprobe, server.pid, status=2).report
        assert has_steps(server.ask(**NOBODY))
        assert server.ends_well()


# The simulated CUPTI aborts the program if it is attached during a capture.
def test_a_capture_that_began_before_the_request_is_left_undisturbed(cuprobe):
    with standing_by(cuprobe, DRIVER, "long-capture", 5) as server:
        during = server.ask().summary
        assert counts(during)["cuLaunchKernel"] > 0
        assert during["gpu"]["busy_ns"] is None
        server.send(b"x")
        assert server.process.stdout.readline() == b"serving\n"
        assert server.ask().summary["gpu"]["busy_ns"] > 0
        assert server.ends_well()


def resident_kib(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@native_only
@pytest.mark.parametrize("was_asked", [False, True])
def test_memory_does_not_grow_on_standby(cuprobe, was_asked):
    # Each byte starts 10,000 launches. Two bytes kept for each launch would exceed the bound.
    program = (DRIVER, "--kernel-us", 0, "server", 2500, 600_000)
    with standing_by(cuprobe, *program, sim="launch=0,start=0,gap=0,wait=0,query=0") as server:
        if was_asked:
            with server.long_request():
                while not server.has_cupti():
                    server.send(b"x")
            wait_until(lambda: server.sockets() == server.idle_sockets)
        sizes = []
        for rounds in 5, 60:
            for _ in range(rounds):
                server.send(b"x")
            sizes.append([resident_kib(pid) for pid in (server.pid, server.process.pid)])
        assert all(after - before < 1024 for before, after in zip(*sizes)), sizes
        assert server.ends_well()
