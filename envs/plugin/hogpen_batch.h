/* Version 2 of the interface for `env: plugin:PATH`: many environments that step in one call, with
 * any spaces, masks and several agents. It is C99 and C++. A library defines either these functions
 * or those of hogpen_plugin.h.
 *
 * Only hogpen_batch_draw may be left out. One that returns `const char*` returns NULL if all went
 * well, and otherwise a message, which must stay valid until the thread's next call. No exception
 * may leave a function. One thread uses a batch at a time, and others are in use meanwhile, so keep
 * all state in hogpen_batch.
 *
 * A slot is one agent of one environment: agent a of environment e has slot e * agents + a.
 */
#ifndef HOGPEN_BATCH_H_
#define HOGPEN_BATCH_H_

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define HOGPEN_BATCH_ABI_VERSION 2

#define HOGPEN_FLOATS 0   /* A Box of float. */
#define HOGPEN_BYTES 1    /* A Box of uint8_t, for observations. */
#define HOGPEN_DISCRETE 2 /* shape[0] of int64_t. Entry i is from 0 to below sizes[i]. */
#define HOGPEN_FLAGS 3    /* int64_t, each 0 or 1. */

/* Yours to define. */
struct hogpen_batch;

/* One array of an observation or an action. Several make a Dict. */
struct hogpen_array {
  const char* name; /* It may be NULL if there is no other. */
  int32_t kind;
  int32_t shape[4]; /* Zeros follow its sizes. An image has its channels first. */
  const int32_t* sizes;
  const float* low; /* For an action of floats: a bound for each value. NULL: -1 and 1. */
  const float* high;
  float scale;      /* For an observation: the model sees each value times this. 0 means 1. */
  bool critic_only; /* Only a critic sees it. Such arrays come last. */
};

/* It arrives as zeros. The same options give the same spec. What it points to lasts as long as the
 * batch. */
struct hogpen_batch_spec {
  const struct hogpen_array* observations;
  int32_t observation_count;
  const struct hogpen_array* actions;
  int32_t action_count;
  const char* const* agents; /* Their names. None for one agent. */
  int32_t agent_count;
  bool masks;
  bool takes_turns; /* Whether an agent may be idle between an action and its episode's end. */

  int32_t picture_width; /* For hogpen_batch_draw, in pixels. */
  int32_t picture_height;
  float steps_per_second; /* The pace of a recording. 0 means 30. */
};

/* It arrives as zeros. An environment's game is over when none of its slots will act. */
struct hogpen_slot {
  float reward;    /* It is credited to the agent's last action. */
  bool terminated; /* Its episode ended: nothing follows. Wins if both are set. */
  bool truncated;  /* A time limit cut its episode short: its future still has value. */
  bool idle;       /* It will not act in the next step. Either of the two above implies it. */
};

/* Each has a row for each slot. */
struct hogpen_tables {
  const void* const* actions; /* One for each array. An idle slot's mean nothing. */
  void* const* observations;  /* To write for each slot that will act, or is truncated. */
  uint8_t* masks; /* The same: a flag for each value of each discrete entry, 1 if legal. */
  struct hogpen_slot* slots;
};

/* Returns HOGPEN_BATCH_ABI_VERSION. */
int32_t hogpen_abi_version(void);

/* Makes `count` environments and describes them. `options` is the text of plugin.options, or "",
 * and is valid during the call. After a failure hogpen_batch_destroy is not called. */
const char* hogpen_batch_create(const char* options, int32_t count, struct hogpen_batch** batch,
                                struct hogpen_batch_spec* spec);
void hogpen_batch_destroy(struct hogpen_batch* batch);

/* Starts a game in `count` environments, and leaves the others' rows alone. What follows in envs[i]
 * must depend only on seeds[i] and its actions. */
const char* hogpen_batch_reset(struct hogpen_batch* batch, int32_t count, const int32_t* envs,
                               const uint64_t* seeds, const struct hogpen_tables* tables);

/* Steps the first `count` environments. hogpen resets those whose games are then over. */
const char* hogpen_batch_step(struct hogpen_batch* batch, int32_t count,
                              const struct hogpen_tables* tables);

/* Optional. Paints the first environment on black: row by row from the top, with red, green and
 * blue per pixel. */
const char* hogpen_batch_draw(const struct hogpen_batch* batch, uint8_t* rgb);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* HOGPEN_BATCH_H_ */
