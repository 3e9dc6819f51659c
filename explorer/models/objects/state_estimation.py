"""Estimates model states from images."""

from explorer.models.objects.detection import ObjectDetector
from explorer.models.objects.dynamics import Dynamics
from explorer.models.objects.state import ModelAction, ModelState
from frame_processor.bitboards import ALL_PIXELS, Layers, diff_layers
from frame_processor.tracking import Objects, get_occupied_pixels
from game.types import INTERACT


class StateEstimator:
    """Splits the images of one level into objects and a background."""

    def __init__(self, detector: ObjectDetector, dynamics: Dynamics, initial_image: Layers) -> None:
        self._detector, self._dynamics, self._features = detector, dynamics, dynamics.features
        self._initial_image, self._initial_state = initial_image, dynamics.initial_state

    def detect_state(self, image: Layers) -> ModelState:
        """Return the state that ``image`` shows, without using a previous state."""
        if image == self._initial_image:
            return self._initial_state
        objects = self._detector.detect_objects(image)
        layers = self._detector.estimate_background(image, objects)
        return ModelState(self._features.intern_background(layers), objects)

    def track_state(
        self,
        state: ModelState,
        action: ModelAction,
        expected: Objects,
        image: Layers,
        next_image: Layers,
    ) -> ModelState:
        """Return the state in ``next_image``, given that ``image`` showed ``state``.

        ``expected`` holds the objects predicted after ``action``. Occluded background is retained.
        """
        old_layers, object_count = state.background.layers, len(state.objects)
        objects = self._detector.tracker.track_objects(
            state.objects,
            (*expected, *[None] * object_count)[:object_count],
            old_layers,
            image,
            next_image,
            self._features.step_size,
            may_select=action.id >= INTERACT,
        )
        occluded = get_occupied_pixels(objects)
        visible = ALL_PIXELS ^ occluded
        layers = tuple(
            [
                old & occluded | new & visible if old != new else old
                for old, new in zip(old_layers, next_image, strict=True)
            ]
        )
        if layers == old_layers:
            return ModelState(state.background, objects)
        layers = self._dynamics.dynamic_regions.fill_occluded(layers, occluded)
        return ModelState(self._features.intern_background(layers), objects)

    def track_restart(self, action: ModelAction, next_image: Layers) -> ModelState:
        """Return the state in ``next_image``, whose objects are at their initial positions."""
        initial = self._initial_state
        return self.track_state(initial, action, initial.objects, self._initial_image, next_image)

    def is_restart(
        self, state: ModelState, expected: Objects, next_image: Layers, is_animated: bool
    ) -> bool:
        """Return whether ``next_image`` shows the initial objects, and no step explains that."""
        initial_objects = [item for item in self._initial_state.objects if item]
        changed = diff_layers(next_image, self._initial_image)
        if (
            not initial_objects
            or changed & get_occupied_pixels(initial_objects)
            or changed.bit_count() > self._dynamics.knowledge.config.max_restart_pixels
            or {*initial_objects} in ({*expected}, {*state.objects})
        ):
            return False
        return any(
            max(abs(old.x - initial.x), abs(old.y - initial.y)) > self._features.step_size
            or ((is_animated or old != initial) and predicted not in (None, old, initial))
            for old, predicted, initial in zip(
                state.objects, expected, initial_objects, strict=False
            )
            if old
        )
