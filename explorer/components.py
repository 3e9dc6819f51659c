"""The switches that disable one component of the agent each, for ablation studies."""

from dataclasses import dataclass, field, fields


def _create_switch(summary: str) -> bool:
    return field(default=True, metadata={"summary": summary})


@dataclass(frozen=True, slots=True)
class Components:
    """Whether each component is enabled."""

    counter_mask: bool = _create_switch(
        "learn which pixels count actions, instead of guessing from the first frame"
    )
    cursor_filter: bool = _create_switch("erase a cursor that the game draws at the last click")
    region_pairs: bool = _create_switch("detect a region that should come to match another")
    action_limit: bool = _create_switch(
        "learn the episode's action limit, and tell timeouts from deaths"
    )
    reset_edges: bool = _create_switch("use RESET and undo as edges of the state graph")
    action_values: bool = _create_switch(
        "learn which objects and keys lead to new states, across levels"
    )
    background_clicks: bool = _create_switch("click on the background as well as on objects")
    history_features: bool = _create_switch("split aliased states by a feature of recent history")
    heuristic_guidance: bool = _create_switch("guide graph search with heuristics of single frames")
    edge_prediction: bool = _create_switch(
        "predict that an action changes the same pixels as it did in another state"
    )
    tile_model: bool = _create_switch("learn rewrite rules over tiles, and plan in that model")
    object_model: bool = _create_switch("learn how objects move and change, and plan in that model")
    patch_model: bool = _create_switch("answer predict_frame from rules over pixel patches too")
    dynamic_regions: bool = _create_switch(
        "object model: learn how the background changes at a distance"
    )
    tile_clicks: bool = _create_switch("object model: learn one click effect for a whole tile grid")
    autonomous_objects: bool = _create_switch(
        "object model: learn the motion of objects that ignore the keys"
    )
    goal_inference: bool = _create_switch(
        "object model: infer the goal, plan for it, and transfer it to the next level"
    )
    action_repeats: bool = _create_switch("object model: retry a failed move, and hold keys")


COMPONENTS: dict[str, str] = {
    switch.name: switch.metadata["summary"] for switch in fields(Components)
}
"""The one-line summary of each switch, by name."""
