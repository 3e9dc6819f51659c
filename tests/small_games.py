"""Small games in the official format. ``helpers.write_game`` copies this file.

Class names have four letters, because the default class is named by the first four of the game id.
"""

from arcengine import ARCBaseGame, Camera, GameAction, Level, Sprite


class Walk(ARCBaseGame):
    """Three corridors, 3, 4 and 5 steps long.

    ACTION4 moves right, ACTION3 moves left, ACTION2 loses, ACTION1 plays a blinking animation,
    and a click moves a marker.
    """

    blink_frames = 3

    def __init__(self):
        self.blink_count = 0
        levels = [
            Level(
                [
                    Sprite([[8 + number]], name="goal", x=3 + number, y=2),
                    Sprite([[12]], name="player", x=0, y=2, layer=1),
                    Sprite([[3]], name="marker", x=7, y=7),
                ],
                grid_size=(8, 8),
            )
            for number in range(3)
        ]
        camera = Camera(width=8, height=8, background=0, letter_box=5)
        super().__init__("walk", levels, camera, available_actions=[1, 2, 3, 4, 6])

    def step(self):
        player, goal, marker = (
            self.current_level.get_sprites_by_name(name)[0] for name in ("player", "goal", "marker")
        )
        action = self.action.id
        if action == GameAction.ACTION1:
            self.blink_count = (self.blink_count + 1) % self.blink_frames
            player.set_position(player.x, 2 - self.blink_count % 2)
            if self.blink_count:
                return
        elif action == GameAction.ACTION2:
            self.lose()
        elif action == GameAction.ACTION3:
            player.set_position(max(0, player.x - 1), 2)
        elif action == GameAction.ACTION4:
            player.move(1, 0)
            if player.x == goal.x:
                self.next_level()
        elif action == GameAction.ACTION6:
            marker.set_position(self.action.data["x"] // 8, 4 + self.action.data["y"] // 16)
        self.complete_action()


class Maze(Walk):
    """Cannot be won, so it is always played to its budget."""

    def next_level(self):
        if self.is_last_level():
            self.lose()
        else:
            super().next_level()


class Film(Walk):
    """ACTION1 returns as many frames as the longest official animation."""

    blink_frames = 372


class Boom(Walk):
    """Raises on every action from its third, including RESET."""

    action_count = 0

    def step(self):
        self.action_count += self.action.id != GameAction.RESET
        if self.action_count >= 3:
            raise RuntimeError("the game broke")
        super().step()


class Slip(Walk):
    """Raises on every ACTION3, and recovers on RESET."""

    def step(self):
        if self.action.id == GameAction.ACTION3:
            raise LookupError("no cell to the left")
        super().step()
