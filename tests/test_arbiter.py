"""Selection between policies, plan execution and scheduling, with stub policies."""

import pytest
from agent_helpers import make_dot_frame, make_observation

from agents.schedule import ModelSchedule
from arc_explorer import (
    RESET,
    Action,
    AgentConfig,
    Budget,
    HeuristicAgent,
    InvalidInputError,
    ModelStatus,
    PlanOutcome,
    PlanStep,
    Policy,
    Prediction,
    Proposal,
    State,
    TransitionKind,
    apply_overrides,
)
from explorer.config import ArbiterConfig


class StubPolicy(Policy):
    """Always proposes ``steps``, and records every call."""

    def __init__(self, name="stub", steps=None, accuracy=None, is_goal_directed=False):
        self.name, self.accuracy = name, accuracy
        self.proposal = Proposal(steps or [PlanStep(Action(1))], 1.0, is_goal_directed)
        self.events, self.outcomes, self.transitions = [], [], []

    def propose_plan(self, level, budget):
        self.events.append("propose")
        return self.proposal

    def start_level(self, level):
        self.events.append(f"level {level.index}")

    def observe_transition(self, level, transition):
        self.transitions.append(transition)

    def replay_transitions(self, level):
        self.events.append("replay")
        self.replayed = list(level.log)

    def suspend_model(self):
        self.events.append("suspend")

    def finish_plan(self, proposal, outcome):
        self.outcomes.append(outcome)

    def get_model_status(self):
        return None if self.accuracy is None else ModelStatus(self.accuracy)


def make_stub_agent(*policies, **arbiter_fields):
    overrides = {f"arbiter.{name}": value for name, value in arbiter_fields.items()}
    overrides |= {"components.object_model": False, "components.tile_model": False}
    config = apply_overrides(AgentConfig(), overrides)
    return HeuristicAgent(config=config, policies=policies)


def list_reasons(agent, count, levels=0):
    observations = (make_observation(make_dot_frame(i % 9), levels=levels) for i in range(count))
    return [agent.act(observation).reason for observation in observations]


def make_checked_steps(*positions):
    """Return steps that expect the dot at each of ``positions`` in turn."""
    return [
        PlanStep(Action(1), lambda percept, at=at: (percept.frame == make_dot_frame(at)).all())
        for at in positions
    ]


@pytest.mark.parametrize(
    ("second_reply", "expected"),
    [
        (make_observation(make_dot_frame(2)), PlanOutcome.COMPLETED),
        (make_observation(make_dot_frame(5)), PlanOutcome.MISPREDICTED),
        (make_observation(make_dot_frame(2), state=State.GAME_OVER), PlanOutcome.MISPREDICTED),
        (make_observation(make_dot_frame(2), gap=True), PlanOutcome.INTERRUPTED),
        (make_observation(make_dot_frame(0), levels=1), PlanOutcome.WON),
    ],
)
def test_plan_runs_without_new_proposals_until_its_outcome(second_reply, expected):
    policy = StubPolicy(steps=make_checked_steps(1, 2))
    agent = make_stub_agent(policy)
    list_reasons(agent, 2)
    assert (policy.events.count("propose"), policy.outcomes) == (1, [])
    agent.update(second_reply)
    assert policy.outcomes == [expected]


def test_overridden_action_interrupts_the_plan():
    policy, observation = (
        StubPolicy(steps=make_checked_steps(1, 2)),
        make_observation(make_dot_frame(0)),
    )
    agent = make_stub_agent(policy)
    agent.act(observation)
    agent.observe(observation, Action(2))
    agent.update(make_observation(make_dot_frame(1)))
    assert policy.outcomes == [PlanOutcome.INTERRUPTED]
    assert [transition.action for transition in policy.transitions] == [Action(2)]


def test_unavailable_action_passes_the_choice_to_the_next_policy():
    agent = make_stub_agent(StubPolicy("first", [PlanStep(Action(5))]), StubPolicy("second"))
    assert list_reasons(agent, 1) == ["second"]


def test_every_policy_receives_wins_with_the_solved_frame():
    policies = StubPolicy("first"), StubPolicy("second", accuracy=0.0)
    agent = make_stub_agent(*policies, max_low_accuracy_actions=1)
    list_reasons(agent, 4)
    agent.update(make_observation(make_dot_frame(7), make_dot_frame(0), levels=1))
    for policy in policies:
        *steps, win = policy.transitions
        assert (len(steps), win.kind, policy.events[-1]) == (3, TransitionKind.LEVEL_WON, "level 1")
        assert (win.after.frame == make_dot_frame(7)).all()
    assert policies[1].events == ["level 0", "suspend", "level 1"]


def test_policy_replays_the_log_under_a_revised_mask():
    agent = make_stub_agent(policy := StubPolicy())
    for step in range(6):
        agent.observe(make_observation(make_dot_frame(step % 2, 20 - step)), Action(1 + step % 2))
    assert "replay" in policy.events and "propose" not in policy.events
    assert len({transition.after.state_key for transition in policy.replayed}) == 2
    assert policy.replayed[0].after.version > policy.transitions[0].after.version


def test_model_based_policies_rotate_and_share_with_the_graph():
    policies = [StubPolicy(name, accuracy=1.0) for name in "abc"]
    agent = make_stub_agent(*policies, cycle_length=4, head_start=0, reliable_share=0.5)
    reasons = [reason if reason in "abc" else "-" for reason in list_reasons(agent, 16)]
    assert "".join(reasons) == "aaa-bbb-ccc-aaa-"


def test_winner_of_a_level_is_asked_first_in_the_next():
    agent = make_stub_agent(*(StubPolicy(name, accuracy=1.0) for name in "ab"), cycle_length=4)
    assert list_reasons(agent, 5)[-1] == "b"
    assert list_reasons(agent, 1, levels=1) == ["b"]


def test_model_that_predicts_the_frames_is_asked_before_one_that_only_claims_accuracy():
    claiming, predicting = StubPolicy("claiming", accuracy=1.0), StubPolicy("exact", accuracy=0.7)
    frames = (make_dot_frame(position) for position in range(1, 9))
    predicting.predict_outcome = lambda level, action: Prediction(next(frames))
    reasons = list_reasons(make_stub_agent(claiming, predicting), 6)
    assert (reasons[0], reasons[-1]) == ("claiming", "exact")


def play_first_level(**settings):
    """Return the agent, the policy that acted, and one that can be deferred."""
    winner, other = StubPolicy("winner", accuracy=1.0), StubPolicy("other", accuracy=1.0)
    other.can_catch_up = True
    agent = make_stub_agent(winner, other, **settings)
    list_reasons(agent, 2)
    return agent, winner, other


def test_winner_must_stay_dominant_after_its_head_start():
    agent, winner, other = play_first_level(head_start=3)
    list_reasons(agent, 1, levels=1)
    winner.accuracy = 0.7
    list_reasons(agent, 2, levels=1)
    assert "level 1" not in other.events
    list_reasons(agent, 1, levels=1)
    assert "level 1" in other.events


def test_losing_model_is_deferred_until_the_winner_stalls():
    agent, winner, other = play_first_level(max_deferred_actions=3)
    list_reasons(agent, 3, levels=1)
    assert "level 1" in winner.events and "level 1" not in other.events
    assert other.transitions[-1].kind is TransitionKind.LEVEL_WON
    list_reasons(agent, 1, levels=1)
    assert "level 1" in other.events


def test_goal_plan_is_accepted_outside_the_time_slice():
    policy = StubPolicy(accuracy=1.0, is_goal_directed=True)
    agent = make_stub_agent(policy, cycle_length=4, head_start=0, reliable_share=0)
    assert set(list_reasons(agent, 8)) == {"stub"}


def test_policy_named_graph_replaces_the_fallback():
    policies = StubPolicy("graph"), StubPolicy("model", accuracy=1.0)
    agent = make_stub_agent(*policies, cycle_length=2, head_start=0, reliable_share=0)
    assert list_reasons(agent, 4) == ["model", "graph"] * 2


def test_game_over_is_answered_without_asking_a_policy():
    agent = make_stub_agent(policy := StubPolicy())
    assert agent.act(make_observation(make_dot_frame(0), state=State.GAME_OVER)).id == RESET
    assert "propose" not in policy.events


def test_invalid_policies_and_plans_are_rejected():
    with pytest.raises(InvalidInputError, match="unique"):
        HeuristicAgent(policies=[StubPolicy(), StubPolicy()])
    with pytest.raises(InvalidInputError, match="must subclass Policy"):
        HeuristicAgent(policies=[object()])
    with pytest.raises(InvalidInputError, match="PlanStep"):
        Proposal([Action(1)])


def test_schedule_share_decays_with_own_actions_only():
    status = ModelStatus(1.0)
    shares = []
    for is_own in (True, False):
        schedule, scheduled_count = ModelSchedule(ArbiterConfig()), 0
        for time in range(2000):
            schedule.record_action(status, is_own)
            scheduled_count += time >= 1800 and schedule.get_budget(status) == Budget()
        shares.append(scheduled_count / 200)
    assert shares[0] < 0.1 and shares[1] == 1


@pytest.mark.parametrize(("accuracy", "is_suspended"), [(0.7, True), (0.9, False)])
def test_schedule_suspends_only_an_unreliable_expensive_model(accuracy, is_suspended):
    schedule = ModelSchedule(ArbiterConfig())
    schedule.record_action(ModelStatus(accuracy, training_cost=10**6))
    assert schedule.is_suspended == is_suspended
