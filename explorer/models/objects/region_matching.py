"""Compares a background region that changes with a static region that it may have to match."""

from explorer.models.objects.dynamic_regions import DynamicRegions
from explorer.models.objects.state import Background
from frame_processor.bitboards import bitboard_to_mask, layers_to_frame
from frame_processor.regions import RegionPair


class RegionMatcher:
    """Measures the mismatch of the region ``pairs`` of one level."""

    def __init__(self, pairs: list[RegionPair], regions: DynamicRegions, cache_size: int) -> None:
        self.pairs = pairs
        self._regions, self._cache_size = regions, cache_size
        self._dynamic_pixels = 0
        self._active_pairs: list[RegionPair] = []
        self._mismatches: dict[Background, float] = {}

    def get_active_pairs(self) -> list[RegionPair]:
        """Return the pairs in which exactly one region has been observed to change."""
        if self._dynamic_pixels != self._regions.pixels:
            self._dynamic_pixels = self._regions.pixels
            is_dynamic = bitboard_to_mask(self._dynamic_pixels).take
            self._active_pairs = [
                pair
                for pair in self.pairs
                if is_dynamic(pair.first_indices).any() != is_dynamic(pair.second_indices).any()
            ]
            self._mismatches.clear()
        return self._active_pairs

    def compute_mismatch(self, background: Background) -> float:
        """Return the lowest fraction of differing pixels in an active pair; 1 without one."""
        if not (pairs := self.get_active_pairs()):
            return 1.0
        if background not in self._mismatches:
            if len(self._mismatches) > self._cache_size:
                self._mismatches.clear()
            frame = layers_to_frame(background.layers)
            self._mismatches[background] = min(
                pair.compute_mismatch_fraction(frame) for pair in pairs
            )
        return self._mismatches[background]
