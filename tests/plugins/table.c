/* A version 2 plugin with every kind of array and a mask, whose two agents take turns. A game is
 * truncated after 6 moves, each of which pays its maker the bid, and the other agent its number. */
#include <stdlib.h>
#include <string.h>

#include "hogpen_batch.h"

struct World {
  uint64_t seed;
  int moves;
};

struct hogpen_batch {
  struct World worlds[64];
  struct hogpen_array observations[4];
  bool forgets;
};

int32_t hogpen_abi_version(void) { return HOGPEN_BATCH_ABI_VERSION; }

const char* hogpen_batch_create(const char* options, int32_t count, struct hogpen_batch** batch,
                                struct hogpen_batch_spec* spec) {
  static const char* const kNames[] = {"north", "south", "north"};
  static const int32_t kSizes[] = {3, 2};
  static const float kLow[] = {2};
  static const float kHigh[] = {5};
  static const struct hogpen_array kActions[] = {
      {.name = "card", .kind = HOGPEN_DISCRETE, .shape = {2}, .sizes = kSizes},
      {.name = "bid", .kind = HOGPEN_FLOATS, .shape = {1}, .low = kLow, .high = kHigh}};
  if (count > 64) return "too many";
  *batch = calloc(1, sizeof **batch);
  struct hogpen_array* const seen = (*batch)->observations;
  seen[0] = (struct hogpen_array){
      .name = "moves", .kind = HOGPEN_DISCRETE, .shape = {1}, .sizes = kSizes};
  seen[1] =
      (struct hogpen_array){.name = "board", .kind = HOGPEN_BYTES, .shape = {4}, .scale = 0.01F};
  seen[2] = (struct hogpen_array){.name = "flags", .kind = HOGPEN_FLAGS, .shape = {1}};
  seen[3] = (struct hogpen_array){.name = "secret", .shape = {1}, .critic_only = true};
  if (strstr(options, "nameless")) seen[1].name = NULL;
  if (strstr(options, "sizeless")) seen[0].sizes = NULL;
  if (strstr(options, "kindless")) seen[2].kind = 9;
  if (strstr(options, "huge")) seen[1].shape[1] = seen[1].shape[2] = 1 << 30;
  (*batch)->forgets = strstr(options, "forgets") != NULL;
  *spec = (struct hogpen_batch_spec){.observations = seen,
                                     .observation_count = 4,
                                     .actions = kActions,
                                     .action_count = 2,
                                     .agents = kNames,
                                     .agent_count = strstr(options, "twins") ? 3 : 2,
                                     .masks = true,
                                     .takes_turns = !strstr(options, "unannounced"),
                                     .picture_width = strstr(options, "pictures") ? 8 : 0};
  return NULL;
}

void hogpen_batch_destroy(struct hogpen_batch* batch) { free(batch); }

static void Show(const struct hogpen_batch* batch, int env, const struct hogpen_tables* tables) {
  const struct World* const world = &batch->worlds[env];
  for (int slot = 2 * env; slot < 2 * env + 2; ++slot) {
    ((int64_t*)tables->observations[0])[slot] = world->moves % 3;
    memcpy((uint8_t*)tables->observations[1] + (4 * slot), &world->seed, 4);
    ((int64_t*)tables->observations[2])[slot] = slot % 2;
    if (!batch->forgets) ((float*)tables->observations[3])[slot] = (float)(world->seed % 7);
    for (int i = 0; i < 5; ++i) tables->masks[(5 * slot) + i] = i != world->moves % 3;
    tables->slots[slot].idle = slot % 2 != world->moves % 2;
  }
}

const char* hogpen_batch_reset(struct hogpen_batch* batch, int32_t count, const int32_t* envs,
                               const uint64_t* seeds, const struct hogpen_tables* tables) {
  for (int i = 0; i < count; ++i) {
    batch->worlds[envs[i]] = (struct World){seeds[i], 0};
    Show(batch, envs[i], tables);
  }
  return NULL;
}

const char* hogpen_batch_step(struct hogpen_batch* batch, int32_t count,
                              const struct hogpen_tables* tables) {
  for (int env = 0; env < count; ++env) {
    struct World* const world = &batch->worlds[env];
    const int slot = (2 * env) + (world->moves % 2);
    const int64_t card = ((const int64_t*)tables->actions[0])[2 * slot];
    const float bid = ((const float*)tables->actions[1])[slot];
    if (card == world->moves % 3 || bid < 2 || bid > 5) return "an illegal action";
    tables->slots[slot].reward = bid;
    tables->slots[slot ^ 1].reward = (float)world->moves++;
    tables->slots[slot].truncated = tables->slots[slot ^ 1].truncated = world->moves == 6;
    Show(batch, env, tables);
  }
  return NULL;
}
