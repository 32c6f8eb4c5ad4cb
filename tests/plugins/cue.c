/* Each agent moves twice, and is paid 1 if its second move names its own cue, one of three.
 *
 * The options are words:
 *   hidden      The cue shows only before the first move.
 *   masks       At each move one wrong answer is illegal, and fails the step.
 *   continuous  An action has a value for each answer, and names that with the largest.
 *   three       Three agents move at once.
 *   turns       Two agents take turns.
 */
#include <stdlib.h>
#include <string.h>

#include "hogpen_batch.h"

enum { kCues = 3, kFeatures = kCues + 1, kMostAgents = 3, kMoves = 2 };

struct Game {
  int cues[kMostAgents];
  int illegal[kMostAgents];
  bool right[kMostAgents];
  int time;
  uint64_t random;
};

struct hogpen_batch {
  bool hidden, masks, continuous, turns;
  int agents;
  struct Game games[];
};

int32_t hogpen_abi_version(void) { return HOGPEN_BATCH_ABI_VERSION; }

const char* hogpen_batch_create(const char* options, int32_t count, struct hogpen_batch** batch,
                                struct hogpen_batch_spec* spec) {
  static const char* const kNames[kMostAgents] = {"first", "second", "third"};
  static const int32_t kSize = kCues;
  static const struct hogpen_array kSeen = {.kind = HOGPEN_FLOATS, .shape = {kFeatures}};
  static const struct hogpen_array kValues = {.kind = HOGPEN_FLOATS, .shape = {kCues}};
  static const struct hogpen_array kChoice = {
      .kind = HOGPEN_DISCRETE, .shape = {1}, .sizes = &kSize};
  struct hogpen_batch* const made = calloc(1, sizeof *made + (count * sizeof(struct Game)));
  if (made == NULL) return "out of memory";
  made->hidden = strstr(options, "hidden") != NULL;
  made->masks = strstr(options, "masks") != NULL;
  made->continuous = strstr(options, "continuous") != NULL;
  made->turns = strstr(options, "turns") != NULL;
  made->agents = made->turns ? 2 : 1;
  if (strstr(options, "three") != NULL) made->agents = 3;
  *spec = (struct hogpen_batch_spec){.observations = &kSeen,
                                     .observation_count = 1,
                                     .actions = made->continuous ? &kValues : &kChoice,
                                     .action_count = 1,
                                     .agents = kNames,
                                     .agent_count = made->agents > 1 ? made->agents : 0,
                                     .masks = made->masks,
                                     .takes_turns = made->turns};
  *batch = made;
  return NULL;
}

void hogpen_batch_destroy(struct hogpen_batch* batch) { free(batch); }

static int Below(struct Game* game, int limit) {
  game->random = (game->random * 6364136223846793005U) + 1442695040888963407U;
  return (int)((game->random >> 33) % limit);
}

static bool Moves(const struct hogpen_batch* batch, const struct Game* game, int agent) {
  return !batch->turns || game->time % batch->agents == agent;
}

/* How often an agent that is to move has moved. */
static int Round(const struct hogpen_batch* batch, const struct Game* game) {
  return batch->turns ? game->time / batch->agents : game->time;
}

static void Observe(struct hogpen_batch* batch, int env, const struct hogpen_tables* tables) {
  struct Game* const game = &batch->games[env];
  const int round = Round(batch, game);
  for (int agent = 0; agent < batch->agents; ++agent) {
    const size_t slot = (env * batch->agents) + agent;
    if (round == kMoves) {
      tables->slots[slot].reward = game->right[agent] ? 1 : 0;
      tables->slots[slot].terminated = true;
      continue;
    }
    tables->slots[slot].idle = !Moves(batch, game, agent);
    if (tables->slots[slot].idle) continue;
    float* const seen = (float*)tables->observations[0] + (slot * kFeatures);
    seen[kCues] = (float)round;
    game->illegal[agent] = (game->cues[agent] + 1 + Below(game, kCues - 1)) % kCues;
    for (int cue = 0; cue < kCues; ++cue) {
      seen[cue] = cue == game->cues[agent] && !(batch->hidden && round > 0) ? 1 : 0;
      if (batch->masks) tables->masks[(slot * kCues) + cue] = cue != game->illegal[agent];
    }
  }
}

const char* hogpen_batch_reset(struct hogpen_batch* batch, int32_t count, const int32_t* envs,
                               const uint64_t* seeds, const struct hogpen_tables* tables) {
  for (int i = 0; i < count; ++i) {
    struct Game* const game = &batch->games[envs[i]];
    *game = (struct Game){.random = seeds[i]};
    for (int agent = 0; agent < batch->agents; ++agent) game->cues[agent] = Below(game, kCues);
    Observe(batch, envs[i], tables);
  }
  return NULL;
}

static int Answer(const struct hogpen_batch* batch, size_t slot, const void* actions) {
  if (!batch->continuous) return (int)((const int64_t*)actions)[slot];
  const float* const values = (const float*)actions + (slot * kCues);
  int best = 0;
  for (int cue = 1; cue < kCues; ++cue) best = values[cue] > values[best] ? cue : best;
  return best;
}

const char* hogpen_batch_step(struct hogpen_batch* batch, int32_t count,
                              const struct hogpen_tables* tables) {
  for (int env = 0; env < count; ++env) {
    struct Game* const game = &batch->games[env];
    for (int agent = 0; agent < batch->agents; ++agent) {
      if (!Moves(batch, game, agent)) continue;
      const int answer = Answer(batch, (env * batch->agents) + agent, tables->actions[0]);
      if (batch->masks && answer == game->illegal[agent]) return "an illegal action";
      game->right[agent] = answer == game->cues[agent];
    }
    ++game->time;
    Observe(batch, env, tables);
  }
  return NULL;
}
