"""Search, novelty, plan execution and component switches of planning in the object model."""

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_harness import ARROW_KEYS, DOWN, LEFT, RIGHT, UP, ModelHarness, make_frame
from tiny_worlds import Maze, TinyGame

from agents import HeuristicAgent
from explorer.components import Components
from explorer.config import AgentConfig
from explorer.goals.belief import GoalBelief
from explorer.goals.config import BeliefConfig
from explorer.goals.objects.conjunction import bind_relations
from explorer.goals.objects.context import GoalContext
from explorer.goals.objects.source import ObjectGoalSource
from explorer.goals.relation import Kind, Relation
from explorer.models.objects.state import ModelAction
from explorer.planning.accounts import SearchAccounts
from explorer.planning.action_effects import ActionEffects
from explorer.planning.config import AccountConfig, ModelPolicyConfig
from explorer.planning.experiment_policy import ExperimentPolicy
from explorer.planning.goal_policy import GoalPolicy, PlanningRequest
from explorer.planning.novelty import ExperimentKind, NoveltyEstimator
from explorer.planning.plan import ModelPlan
from explorer.planning.state_space import EpisodeLimit, StateSpace
from explorer.search.anytime import SearchBudget, iterate_best_first
from game.types import INTERACT, RESET

CONFIG = ModelPolicyConfig()
REACH_TARGET = Relation(Kind.SOME_ON, (9,), 3)


def make_rows(x, y):
    """Return a room with the player at (``x``, ``y``), a wall, and the target behind the wall."""
    rows = [list(row) for row in ("..5.3", "..5..", ".....")]
    rows[y][x] = "9"
    return " ".join(map("".join, rows))


@pytest.fixture
def harness():
    """A model that has learned all four keys and the wall. The player is at (1, 0)."""
    harness = ModelHarness(make_frame(make_rows(0, 0)))
    steps = [(DOWN, 0, 1), (RIGHT, 1, 1), (RIGHT, 1, 1), (LEFT, 0, 1), (LEFT, 0, 1), (UP, 0, 0)]
    steps += [(UP, 0, 0), (RIGHT, 1, 0), (RIGHT, 1, 0)]
    harness.train_keys(*((key, make_rows(x, y)) for key, x, y in steps))
    return harness


def make_request(model):
    context = GoalContext(CONFIG.goals, model.dynamics, model.episode.state)
    return PlanningRequest(model, context, EpisodeLimit(), SearchAccounts(CONFIG.accounts, 0), 0)


def search_target(model, limit):
    goal = bind_relations(make_request(model).context, [REACH_TARGET])
    space = StateSpace(CONFIG.search, model, limit, SearchBudget(5000), goal)
    return next((node for node in space.search_nodes() if not node.distance), None)


def make_novelty(model, hold_keys=True):
    novelty = NoveltyEstimator(CONFIG.novelty, hold_keys)
    novelty.reset_level(model.dynamics)
    for (state, action), outcome in model.predictor.observed.items():
        novelty.record_transition(state, action, outcome)
    return novelty


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=25))
def test_best_first_by_depth_finds_shortest_distances(edges):
    graph, depths = nx.DiGraph([(0, 0), *edges]), {0: 0}

    def get_successors(node):
        return [(vertex, node[1] + 1) for vertex in graph[node[0]]]

    def get_priority(node):
        return None if node[0] in depths else depths.setdefault(*node)

    list(iterate_best_first([(0, (0, 0))], get_successors, get_priority, SearchBudget(1)))
    assert depths == nx.single_source_shortest_path_length(graph, 0)


def test_best_first_expands_by_priority_until_the_budget_is_exhausted():
    budget = SearchBudget(3)

    def get_successors(number):
        budget.spent += 1
        return [2 * number, 2 * number + 1]

    nodes = iterate_best_first([(0, 1)], get_successors, lambda number: -number, budget)
    assert list(nodes) == [2, 3, 6, 7, 14, 15]


def test_state_space_finds_a_shortest_path_around_a_wall(harness):
    keys = [
        node.action.id for node in search_target(harness.level_model, EpisodeLimit()).get_path()
    ]
    assert keys[:4] == [DOWN, DOWN, RIGHT, RIGHT]
    assert sorted(keys[4:]) == [UP, UP, RIGHT]


def test_state_space_skips_an_action_that_never_had_an_effect(harness):
    model, effects, interact = harness.level_model, ActionEffects(), ModelAction(INTERACT)
    model.actions.set_available_actions((*ARROW_KEYS, INTERACT))

    def list_searched_actions():
        budget = SearchBudget(500)
        space = StateSpace(CONFIG.search, model, EpisodeLimit(), budget, effects=effects)
        return {node.action for node in space.search_nodes()}

    assert interact in list_searched_actions()
    effects.record_transition(model.episode.state, interact, has_effect=False)
    assert list_searched_actions() == set(map(ModelAction, ARROW_KEYS))
    effects.record_transition(model.episode.state, interact, has_effect=True)
    assert interact in list_searched_actions()


def test_inert_action_is_unnecessary_from_a_win_until_it_has_an_effect(harness):
    effects, key = ActionEffects(), (harness.level_model.episode.state, ModelAction(INTERACT))
    effects.record_transition(*key, has_effect=False)
    assert not effects.is_unnecessary(*key)
    effects.record_win()
    assert effects.is_unnecessary(*key)
    effects.record_transition(*key, has_effect=True)
    assert not effects.is_unnecessary(*key)
    effects.reset_level()
    assert effects.is_unnecessary(*key)


def test_state_space_resets_when_too_few_actions_remain(harness):
    path = search_target(harness.level_model, EpisodeLimit(used=9, maximum=10)).get_path()
    assert (path[0].action.id, len(path)) == (RESET, 9)
    assert search_target(harness.level_model, EpisodeLimit(used=2, maximum=4)) is None


def test_plan_is_executable_only_while_objects_move_as_planned(harness):
    model = harness.level_model
    plan = ModelPlan(search_target(model, EpisodeLimit()), [], "test")
    harness.train_keys((plan.pop_step(model).action.id, make_rows(1, 1)))
    assert plan.is_executable(model, model.episode.state)
    harness.train_keys((LEFT, make_rows(0, 1)))
    assert not plan.is_executable(model, model.episode.state)


@pytest.mark.parametrize("balance", [100_000, -1])
def test_goal_policy_plans_for_a_confirmed_goal_and_suspends_it_when_refuted(harness, balance):
    model, belief = harness.level_model, GoalBelief(BeliefConfig())
    outcomes = [search_target(model, EpisodeLimit()).outcome]
    source = ObjectGoalSource(CONFIG.goals, lambda win: outcomes)
    source.start_level(model)
    belief.add_source(source)
    belief.observe_transition(model.level.log[-1])
    belief.record_win(0, None, [], model.level.log[-1])
    policy, request = GoalPolicy(CONFIG, belief, source), make_request(model)
    request.accounts.likely_goals.balance = balance
    plan = policy.find_quick_plan(request, policy.list_open_candidates(request))
    assert plan.candidate.is_confirmed and len(plan.steps) == 7
    assert request.accounts.likely_goals.balance < balance
    while plan.steps:
        step = plan.pop_step(model)
        (player,) = step.outcome.state.objects
        harness.train_keys((step.action.id, make_rows(player.x // 4 - 2, player.y // 4 - 2)))
    policy.review_plan(plan, model)
    assert plan.candidate not in policy.list_open_candidates(make_request(model))


def test_novelty_falls_after_a_transition_is_recorded(harness):
    model, novelty = harness.level_model, make_novelty(harness.level_model)
    node = search_target(model, EpisodeLimit())
    transition = (node.state, node.action, node.outcome)
    assert novelty.score_transition(*transition).value == CONFIG.novelty.new_contact
    novelty.record_transition(*transition)
    assert novelty.score_transition(*transition).value == 0
    novelty.store_familiar_classes()
    novelty.reset_level(model.dynamics)
    assert novelty.score_transition(*transition).value == CONFIG.novelty.familiar_contact


def test_experiment_policy_plans_contact_with_an_untested_colour(harness):
    model = harness.level_model
    policy, request = ExperimentPolicy(CONFIG, make_novelty(model)), make_request(model)
    experiment = policy.find_experiment(request)
    assert experiment.node.outcome.attempts[0].contact.entered == (3,)
    assert {step.action for step in policy.make_plan(experiment).steps} <= {
        *map(ModelAction, ARROW_KEYS)
    }
    request.accounts.experiments.balance = 0
    assert policy.find_experiment(request) is None


def test_account_grants_have_a_bounded_sum():
    config = AccountConfig()
    accounts = SearchAccounts(config, confidence=0)
    for action_count in range(1, 20_000):
        accounts.add_action_grants(action_count)
    granted = accounts.experiments.balance - config.experiments_per_level
    assert 1.9 < granted / (config.decay_start * config.experiments_per_action) <= 2


@pytest.mark.parametrize("is_enabled", [True, False])
def test_action_repeats_switch_determines_whether_a_failed_step_is_learned(is_enabled):
    config = CONFIG.apply_components(Components(action_repeats=is_enabled))
    harness = ModelHarness(make_frame("9... ...."), config.model)
    harness.train_keys((RIGHT, ".9.. ...."), (RIGHT, ".9.. ...."))
    episode = harness.level_model.episode
    assert episode.needs_retry == is_enabled
    assert (episode.last_outcome is None) == is_enabled


@pytest.mark.parametrize("is_enabled", [True, False])
def test_action_repeats_switch_determines_whether_a_hold_is_novel(harness, is_enabled):
    config = CONFIG.apply_components(Components(action_repeats=is_enabled))
    model = harness.level_model
    novelty = make_novelty(model, config.hold_keys)
    on_target, interact = search_target(model, EpisodeLimit()).outcome.state, ModelAction(INTERACT)
    transition = (on_target, interact, model.predictor.predict(on_target, interact))
    novelty.record_transition(*transition)
    assert (novelty.score_transition(*transition).key[0] is ExperimentKind.HOLD) == is_enabled


def test_goal_switch_keeps_object_transfer_and_learns_no_goal():
    config = AgentConfig(components=Components(goal_inference=False, tile_model=False))
    game, agent = TinyGame(Maze, 0), HeuristicAgent(0, config=config)
    observation, reasons = game.start(), set()
    while not observation.levels_completed:
        observation = game.step(action := agent.act(observation))
        reasons.add(action.reason.partition(":")[0])
    first_notes = agent.act(observation).notes
    assert len(first_notes["objects"]) == 1
    assert "experiment" in reasons and "goal" not in reasons
