"""The execution of ``bench``, from its flags to its exit status."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from threading import Event

from arc_explorer.bench.cache import RunCache
from arc_explorer.bench.cluster import run_jobs_on_cluster
from arc_explorer.bench.execution import run_jobs
from arc_explorer.bench.jobs import BenchSettings, Job, plan_jobs
from arc_explorer.bench.metrics import Difference
from arc_explorer.bench.plot import check_plot_path, plot_levels
from arc_explorer.bench.results import BenchResults, compare_benchmarks
from arc_explorer.bench.runs import Run
from arc_explorer.cli import INTERRUPTED, bench_tables, options, sanitize_line, setup
from arc_explorer.files import prepare_directory, prepare_file, write_json
from arc_explorer.loading import AgentSpec
from arc_explorer.machine import count_usable_cores
from arc_explorer.runner.inputs import list_input_paths
from arc_explorer.sources import local_games
from game import GameError


def run_benchmark(args: argparse.Namespace) -> int:
    """Play the runs that the cache lacks, write and print the results, and return the status."""
    settings = setup.load_settings()
    with setup.configure_logging(settings):
        games_dir = settings.resolve_games_dir(args.games_dir)
        names = options.parse_comma_list(args.agent) or [args.agent]
        specs = {name: AgentSpec.from_arguments(name, args.agent_option) for name in names}
        games = local_games(games_dir, args.game)
        _prepare_outputs(args, list_input_paths(specs.values(), games))
        recordings_dir = settings.recordings_dir.absolute() if args.record else None
        if recordings_dir:
            prepare_directory(recordings_dir)
        bench_settings = BenchSettings(
            args.max_actions, args.time_limit, args.disguise, specs[names[0]].serialise_options()
        )
        jobs = plan_jobs(
            specs,
            games,
            range(args.seed, args.seed + args.seeds),
            bench_settings,
            step_timeout=args.step_timeout,
            recordings_dir=recordings_dir,
        )
        cache = RunCache(args.runs_dir)
        runs = {
            job: saved_run
            for job in jobs
            if not args.fresh and (saved_run := cache.load_run(job, include_finished=args.reuse))
        }
        _print_line(
            f"Games: {games_dir or 'built-in m0r0'}. "
            f"{bench_tables.describe_settings(bench_settings)}."
            f"{bench_tables.describe_agent_options(bench_settings.agent_options)} "
            f"Runs: {len(jobs)}, of which {len(runs)} already saved in {args.runs_dir}."
        )
        runs |= _play_jobs(args, [job for job in jobs if job not in runs], len(jobs), cache)
    if len(runs) < len(jobs):
        message = f"interrupted after {len(runs)} of {len(jobs)} runs; run it again to continue"
        print(message, file=sys.stderr)
        return INTERRUPTED
    results = BenchResults(bench_settings, [runs[job] for job in jobs])
    json_data = {"tags": args.tags, **results.to_json()}
    _publish_results(args, [results], results.compute_differences(), json_data)
    cache.mark_finished(jobs)
    if recordings_dir:
        _print_line(f"Recorded in {settings.recordings_dir}")
    return int(results.has_failures)


def compare_files(args: argparse.Namespace) -> int:
    """Compare the files of ``--compare``. The status is 1 if any of them has a failed run."""
    _prepare_outputs(args, args.compare)
    files = {str(path): BenchResults.read_file(path) for path in args.compare}
    if len(files) == 1:
        benchmarks = list(files.values())
        differences = benchmarks[0].compute_differences()
    else:
        benchmarks = [results.add_label(label) for label, results in files.items()]
        if not (differences := list(compare_benchmarks(files))):
            raise GameError("these results have no finished game and seed in common")
    header = [
        f"{label}: {bench_tables.describe_settings(results.settings)}."
        f"{bench_tables.describe_agent_options(results.settings.agent_options)}"
        for label, results in files.items()
    ]
    if len({bench_tables.describe_settings(results.settings) for results in benchmarks}) > 1:
        header.append("These settings differ, so the differences are not the agents' alone.")
    json_data = {"differences": [asdict(difference) for difference in differences]}
    _publish_results(args, benchmarks, differences, json_data, header)
    return int(any(results.has_failures for results in benchmarks))


def _prepare_outputs(args: argparse.Namespace, input_paths: Sequence[Path]) -> None:
    if args.plot:
        check_plot_path(args.plot)
    if args.json and args.plot and args.json.resolve() == args.plot.resolve():
        raise GameError(f"--json and --plot name the same file, {args.json}")
    for output_path in filter(None, (args.json, args.plot)):
        prepare_file(output_path, input_paths)


def _play_jobs(
    args: argparse.Namespace, jobs: Sequence[Job], total_count: int, cache: RunCache
) -> dict[Job, Run]:
    """Return the runs of ``jobs``, or of those that finished before a signal."""
    runs: dict[Job, Run] = {}
    if not jobs:
        return runs
    stop = Event()
    if args.cluster:
        finished_jobs = run_jobs_on_cluster(jobs, args.cluster, stop)
    else:
        finished_jobs = run_jobs(jobs, args.jobs or count_usable_cores(), stop)
    with (
        setup.stop_on_signal(stop),
        closing(finished_jobs),
        bench_tables.show_progress(total_count - len(jobs), total_count) as report_run,
    ):
        for finished in finished_jobs:
            runs[finished.job] = cache.save_run(finished)
            report_run(runs[finished.job])
    return runs


def _publish_results(
    args: argparse.Namespace,
    benchmarks: Sequence[BenchResults],
    differences: Sequence[Difference],
    json_data: object,
    header: Iterable[str] = (),
) -> None:
    """Write the output files and then print the tables, also if writing raises."""
    try:
        if args.json:
            write_json(args.json, json_data)
        if args.plot:
            plot_levels(benchmarks, args.plot)
    finally:
        for line in header:
            _print_line(line)
        bench_tables.print_benchmarks(benchmarks, differences, totals_only=args.totals_only)


def _print_line(text: str) -> None:
    print(sanitize_line(text), flush=True)
