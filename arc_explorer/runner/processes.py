"""Starts worker processes in a reproducible state, and ties their lifetime to the parent's.

On Linux a worker is a fork of the ``multiprocessing`` fork server, which has imported the libraries
already, so it starts in milliseconds. Other platforms spawn a new interpreter.
"""

import gc
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from types import ModuleType

_SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
_SERVER_EXIT_SECONDS = 0.5
_COLLECTION_THRESHOLD = 10_000
"""Net allocations between garbage collections. Search allocates many short-lived containers."""

if sys.platform == "linux":
    CONTEXT = multiprocessing.get_context("forkserver")
else:
    CONTEXT = multiprocessing.get_context("spawn")


def get_task_variables() -> dict[str, str]:
    """Return the environment variables that a task sees.

    Numerical libraries default to one thread, because the workers already occupy every core.
    """
    return {**_SINGLE_THREADED, **os.environ}


def get_interpreter_variables() -> dict[str, str]:
    """Return the environment variables for a new interpreter that imports what this one does.

    The fixed hash seed makes iteration over a set of strings reproducible.
    """
    return {
        **get_task_variables(),
        "PYTHONHASHSEED": "0",
        "PYTHONSAFEPATH": "1",
        "PYTHONPATH": os.pathsep.join(entry or os.curdir for entry in sys.path),
    }


def start_fork_server(*, preload_engine: bool = False, preload_api: bool = False) -> None:
    """Start the fork server if there is none, without waiting for its imports.

    It also imports the game engine and the public API, which users' agents import, on request or
    if this process has imported them.
    """
    if sys.platform == "linux":
        from multiprocessing import forkserver, resource_tracker

        requests = {"arcengine": preload_engine, "arc_explorer.api": preload_api}
        names = [name for name in requests if requests[name] or name in sys.modules]
        forkserver.set_forkserver_preload([f"{__package__}.preload", *names])
        for server in resource_tracker, forkserver:
            # The mask is inherited, so that a signal to the command's process group spares them.
            previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _get_stop_signals())
            try:
                with _use_variables(get_interpreter_variables()):
                    server.ensure_running()
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def wait_for_fork_server() -> None:
    """Return once workers start quickly, so that a time limit need not include the imports."""
    if sys.platform == "linux":
        start_process(int).join()


def start_process(target: Callable[..., object], *arguments: object) -> BaseProcess:
    """Run ``target(*arguments)`` in a new process, with the current environment variables."""
    try:
        return _start_process(target, arguments)
    except (ConnectionError, EOFError):
        # A killed fork server counts as running until it has exited. Only then is it replaced.
        time.sleep(_SERVER_EXIT_SECONDS)
        return _start_process(target, arguments)


def _start_process(target: Callable[..., object], arguments: tuple[object, ...]) -> BaseProcess:
    start_fork_server()
    process = CONTEXT.Process(target=_run_target, args=(get_task_variables(), target, arguments))
    # multiprocessing would run the program's main script again in the child, which needs none.
    main_module, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        with _use_variables(get_interpreter_variables()):
            process.start()
    finally:
        sys.modules["__main__"] = main_module
    return process


def kill_process_group(process: BaseProcess) -> None:
    """Kill ``process`` and the processes that it started, and wait for it."""
    assert process.pid is not None
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.join()


def exit_process() -> None:
    """End the calling worker and the processes that it started, immediately."""
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def _get_stop_signals() -> set[int]:
    return {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


def _run_target(
    variables: dict[str, str], target: Callable[..., object], arguments: tuple[object, ...]
) -> None:
    gc.freeze()  # the collector would otherwise copy every page shared with the fork server
    gc.set_threshold(_COLLECTION_THRESHOLD)
    gc.enable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    multiprocessing.set_start_method(None, force=True)  # the platform's default, for the agent
    if sys.platform != "win32":
        os.setpgid(0, 0)  # signals to the command's process group are for the parent to handle
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _get_stop_signals())
    _kill_group_on_parent_exit()
    _set_variables(variables)
    target(*arguments)


def _kill_group_on_parent_exit() -> None:
    """Have Linux send SIGKILL when the parent's end of the sentinel pipe closes.

    Unlike a watchdog thread, this works while native code holds the interpreter lock.
    """
    if sys.platform == "linux":
        import fcntl

        parent = multiprocessing.parent_process()
        assert parent is not None
        with suppress(OSError):  # some sandboxes lack signal-driven I/O; the watchdog remains
            fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, -os.getpid())
            fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)


@contextmanager
def _use_variables(variables: dict[str, str]) -> Iterator[None]:
    previous = os.environ.copy()
    _set_variables(variables)
    try:
        yield
    finally:
        _set_variables(previous)


def _set_variables(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables.items() - os.environ.items())
