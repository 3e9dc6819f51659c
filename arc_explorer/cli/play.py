"""``play``: the default command."""

import argparse

from arc_explorer.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_agent(
        parser,
        f"{options.AGENT_HELP}; {options.HUMAN_AGENT}, to play in the terminal; "
        "or a recording, to play it back",
    )
    options.add_agent_options(parser)
    options.add_play_options(parser)
    parser.add_argument(
        "--resume",
        type=options.parse_path,
        metavar="RECORDING",
        help="continue the local play in this recording",
    )
    parser.add_argument(
        "-j",
        "--jobs",
        type=options.parse_count,
        metavar="N",
        help="concurrent games, each in its own process (default: one per core, or "
        f"{options.REMOTE_JOB_COUNT} on the remote API); 0 plays in this process, for a debugger",
    )
    options.add_step_timeout(parser, "fail a local game that takes this long for one step")
    parser.add_argument("--no-record", action="store_true", help="write no recordings")
    parser.add_argument(
        "--list-agents",
        action="store_true",
        help="show the built-in agents, and the components and options of heuristicagent",
    )
    options.add_scorecard_options(options.add_remote_options(parser))


def run(args: argparse.Namespace) -> int:
    if args.list_agents:
        _print_agents()
        return 0
    if args.jobs != 0 and args.agent != options.HUMAN_AGENT:
        from arc_explorer.runner.processes import start_fork_server

        start_fork_server(
            preload_engine=options.may_need_engine(args), preload_api=":" in args.agent
        )

    from arc_explorer.cli.play_command import run_play_command

    return run_play_command(args)


def _print_agents() -> None:
    import agents

    print(*sorted([*agents.AGENTS, options.HUMAN_AGENT]), sep="\n")
    print("\nComponents that heuristicagent-COMPONENT-COMPONENT disables:")
    for name, summary in agents.COMPONENTS.items():
        print(f"  {name:20} {summary}")
    print("\nOptions of heuristicagent for --agent-option, with their defaults:")
    for name, value in agents.flatten_config(agents.AgentConfig()).items():
        print(f"  {name}={','.join(map(str, value)) if isinstance(value, tuple) else value}")
