// Catch: move a paddle under a falling ball.
//
// The screen is 1x24x24 float32: zeros, with ones for the ball and the paddle. The ball starts in a
// uniform column of the top row and falls one row a step. The paddle is three wide, starts centred
// on column 12 of the bottom row, and stays on the screen. Actions: 0 left, 1 stay, 2 right. The
// episode ends after 23 steps, with +1 for a catch and -1 for a miss.
#ifndef HOGPEN_ENVS_CATCH_H_
#define HOGPEN_ENVS_CATCH_H_

#include "envs/environment.h"

namespace hogpen {

EnvironmentKind Catch();

}  // namespace hogpen

#endif  // HOGPEN_ENVS_CATCH_H_
