"""A grid that is observed as an image, and that draws itself for videos."""

from typing import Any

import gymnasium
import hogpen
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

LAYOUT = (
    "#########",
    "#...#...#",
    "#.#...#.#",
    "#.#.#...#",
    "#...#.#.#",
    "##.##.#.#",
    "#.......#",
    "#..#.#..#",
    "#########",
)
MOVES = {0: (-1, 0), 1: (1, 0), 2: (0, -1), 3: (0, 1)}
GREY, RED, GREEN = (90, 90, 90), (255, 0, 0), (0, 255, 0)


@hogpen.compiled
class Maze(gymnasium.Env[Pixels, Any]):
    """Walk to the green cell. Both it and the walker start anywhere."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.walls = np.array([[cell == "#" for cell in row] for row in LAYOUT])
        self.observation_space = spaces.Box(0, 255, (*self.walls.shape, 3), np.uint8)
        self.action_space = spaces.Discrete(len(MOVES))

    def free_cell(self) -> tuple[int, int]:
        cells = np.argwhere(~self.walls)
        row, column = cells[self.np_random.integers(len(cells))]
        return int(row), int(column)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Pixels, Any]:
        super().reset(seed=seed)
        self.walker = self.goal = self.free_cell()
        while self.goal == self.walker:
            self.goal = self.free_cell()
        self.steps = 0
        return self.picture(), {}

    def picture(self) -> Pixels:
        image = np.zeros((*self.walls.shape, 3), np.uint8)
        image[self.walls] = GREY
        image[self.goal] = GREEN
        image[self.walker] = RED
        return image

    def step(self, action: int) -> tuple[Pixels, float, bool, bool, Any]:
        down, right = MOVES[action]
        cell = self.walker[0] + down, self.walker[1] + right
        if not self.walls[cell]:
            self.walker = cell
        self.steps += 1
        found = self.walker == self.goal
        return self.picture(), 1.0 if found else -0.01, found, self.steps >= 50, {}

    def render(self) -> Any:
        return self.picture().repeat(24, axis=0).repeat(24, axis=1)
