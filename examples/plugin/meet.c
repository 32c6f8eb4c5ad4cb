/* Two robots that have to meet: a plugin with two agents and continuous actions.
 *
 *   cc -O2 -shared -fPIC -I envs/plugin examples/plugin/meet.c -o examples/plugin/meet.so -lm
 *
 * Each sees where the other is, and chooses its velocity. Each step costs both their distance. The
 * game ends when they touch, or after 40 steps. */
#include <math.h>
#include <stdlib.h>

#include "hogpen_batch.h"

enum { kAgents = 2, kSteps = 40, kSide = 96 };
static const float kStride = 0.05F;
static const float kTouch = 0.1F;

struct World {
  float places[kAgents][2]; /* From -1 to 1. */
  int steps;
};

struct hogpen_batch {
  struct World* worlds;
};

int32_t hogpen_abi_version(void) { return HOGPEN_BATCH_ABI_VERSION; }

const char* hogpen_batch_create(const char* options, int32_t count, struct hogpen_batch** batch,
                                struct hogpen_batch_spec* spec) {
  static const char* const kNames[kAgents] = {"red", "blue"};
  static const struct hogpen_array kPair = {.kind = HOGPEN_FLOATS, .shape = {2}};
  if (options[0] != '\0') return "it takes no options";
  *spec = (struct hogpen_batch_spec){.observations = &kPair,
                                     .observation_count = 1,
                                     .actions = &kPair,
                                     .action_count = 1,
                                     .agents = kNames,
                                     .agent_count = kAgents,
                                     .picture_width = kSide,
                                     .picture_height = kSide,
                                     .steps_per_second = 10};
  *batch = malloc(sizeof **batch);
  if (*batch == NULL) return "out of memory";
  (*batch)->worlds = calloc(count, sizeof(struct World));
  if ((*batch)->worlds != NULL) return NULL;
  free(*batch);
  return "out of memory";
}

void hogpen_batch_destroy(struct hogpen_batch* batch) {
  free(batch->worlds);
  free(batch);
}

static void Observe(const struct World* world, int env, const struct hogpen_tables* tables) {
  float (*const rows)[2] = tables->observations[0];
  for (int agent = 0; agent < kAgents; ++agent) {
    for (int axis = 0; axis < 2; ++axis) {
      rows[(env * kAgents) + agent][axis] =
          world->places[1 - agent][axis] - world->places[agent][axis];
    }
  }
}

const char* hogpen_batch_reset(struct hogpen_batch* batch, int32_t count, const int32_t* envs,
                               const uint64_t* seeds, const struct hogpen_tables* tables) {
  for (int i = 0; i < count; ++i) {
    struct World* const world = &batch->worlds[envs[i]];
    /* The seed's 64 bits are enough for four numbers. */
    for (int k = 0; k < 4; ++k) {
      world->places[k / 2][k % 2] = ((float)((seeds[i] >> (16 * k)) & 0xFFFF) / 32768) - 1;
    }
    world->steps = 0;
    Observe(world, envs[i], tables);
  }
  return NULL;
}

const char* hogpen_batch_step(struct hogpen_batch* batch, int32_t count,
                              const struct hogpen_tables* tables) {
  const float* velocity = tables->actions[0];
  for (int env = 0; env < count; ++env) {
    struct World* const world = &batch->worlds[env];
    for (int agent = 0; agent < kAgents; ++agent) {
      for (int axis = 0; axis < 2; ++axis) {
        float* const place = &world->places[agent][axis];
        *place = fmaxf(-1, fminf(1, *place + (kStride * *velocity++)));
      }
    }
    const float distance = hypotf(world->places[0][0] - world->places[1][0],
                                  world->places[0][1] - world->places[1][1]);
    ++world->steps;
    for (int agent = 0; agent < kAgents; ++agent) {
      tables->slots[(env * kAgents) + agent] =
          (struct hogpen_slot){.reward = -distance,
                               .terminated = distance < kTouch,
                               .truncated = world->steps == kSteps};
    }
    Observe(world, env, tables);
  }
  return NULL;
}

const char* hogpen_batch_draw(const struct hogpen_batch* batch, uint8_t* rgb) {
  for (int agent = 0; agent < kAgents; ++agent) {
    const float* const place = batch->worlds[0].places[agent];
    const int left = (int)((place[0] + 1) / 2 * (kSide - 4));
    const int top = (int)((place[1] + 1) / 2 * (kSide - 4));
    for (int i = 0; i < 16; ++i)
      rgb[(3 * (((top + (i / 4)) * kSide) + left + (i % 4))) + (2 * agent)] = 255;
  }
  return NULL;
}
