"""A board game against a built-in opponent, in loops, lists and early returns."""

from typing import Any

import gymnasium
import hogpen
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Floats = NDArray[np.float32]

ROWS, COLUMNS = 6, 7
PLAYER, OPPONENT = 1, -1


@hogpen.compiled
class ConnectFour(gymnasium.Env[Floats, Any]):
    """The opponent takes a win if it has one, and otherwise plays at random."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(-1, 1, (ROWS * COLUMNS,))
        self.action_space = spaces.Discrete(COLUMNS)
        self.board = np.zeros((ROWS, COLUMNS), np.int8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, Any]:
        super().reset(seed=seed)
        self.board = np.zeros((ROWS, COLUMNS), np.int8)
        return self.observe(), {}

    def observe(self) -> Floats:
        return self.board.flatten().astype(np.float32)

    def action_masks(self) -> list[bool]:
        return [self.board[-1, column] == 0 for column in range(COLUMNS)]

    def height(self, column: int) -> int:
        return int(np.count_nonzero(self.board[:, column]))

    def wins(self, who: int, column: int) -> bool:
        """Whether a piece that is dropped there makes four in a row."""
        row = self.height(column)
        for up, right in [(0, 1), (1, 0), (1, 1), (1, -1)]:
            count = 1
            for sign in (1, -1):
                r, c = row + sign * up, column + sign * right
                while 0 <= r < ROWS and 0 <= c < COLUMNS and self.board[r, c] == who:
                    count += 1
                    r, c = r + sign * up, c + sign * right
            if count >= 4:
                return True
        return False

    def play(self, who: int, column: int) -> bool:
        won = self.wins(who, column)
        self.board[self.height(column), column] = who
        return won

    def opponent_move(self) -> int:
        legal = [column for column, is_open in enumerate(self.action_masks()) if is_open]
        for column in legal:
            if self.wins(OPPONENT, column):
                return column
        return int(self.np_random.choice(legal))

    def step(self, action: int) -> tuple[Floats, float, bool, bool, Any]:
        if self.height(action) == ROWS:  # Only a policy that ignores the mask does this.
            return self.observe(), -1.0, True, False, {}
        if self.play(PLAYER, action):
            return self.observe(), 1.0, True, False, {"won": True}
        if self.play(OPPONENT, self.opponent_move()):
            return self.observe(), -1.0, True, False, {"won": False}
        return self.observe(), 0.0, bool(self.board.all()), False, {}
