// A plugin that counts the five steps of its episodes. Words in its options choose how it ends and
// what it gets wrong; "spec" takes the numbers of a hogpen_spec.
//
// An observation starts with the steps so far and the last action; the rest comes from the seed.
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hogpen_plugin.h"

struct hogpen_env {
  char options[200];
  struct hogpen_spec spec;
  uint64_t seed;
  int steps, action, episodes;
};

#define HAS(word) (strstr(env->options, word) != NULL)

static pid_t loaded_by;

__attribute__((constructor)) static void Load(void) { loaded_by = getpid(); }

int32_t hogpen_abi_version(void) { return HOGPEN_ABI_VERSION; }

const char* hogpen_create(const char* options, struct hogpen_env** env, struct hogpen_spec* spec) {
  if (strstr(options, "fresh") && loaded_by != getpid())
    return "the library was loaded before a fork";
  if (strstr(options, "refuse")) return options;
  if (strstr(options, "nothing")) return NULL;
  if (strstr(options, "exit")) exit(0);
  if (strstr(options, "chatter")) puts("chatter");
  *spec = (struct hogpen_spec){{6}, HOGPEN_FLOAT32, 1, 3, 2, 1, spec->steps_per_second};
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  sscanf(options, "spec %d %d %d %d %f %d %d %d %f", spec->shape, spec->shape + 1, spec->shape + 2,
         &spec->type, &spec->scale, &spec->actions, &spec->picture_width, &spec->picture_height,
         &spec->steps_per_second);
  if (strstr(options, "fickle")) spec->actions = 1 + (getpid() % 1000);
  *env = calloc(1, sizeof **env);
  snprintf((*env)->options, sizeof((*env)->options), "%s", options);
  (*env)->spec = *spec;
  return NULL;
}

void hogpen_destroy(struct hogpen_env* env) { free(env); }

const char* hogpen_reset(struct hogpen_env* env, uint64_t seed) {
  if (HAS("crash")) raise(SIGSEGV);
  while (HAS("hang")) pause();
  env->seed = seed;
  env->steps = env->action = 0;
  return ++env->episodes == 3 && HAS("tire") ? "too tired" : NULL;
}

const char* hogpen_step(struct hogpen_env* env, int32_t action, struct hogpen_outcome* outcome) {
  if (action < 0 || action >= env->spec.actions) return "there is no such action";
  if (env->steps == 5 && !HAS("endless")) return "the episode is over";
  env->action = action;
  outcome->reward = HAS("nan-reward") ? NAN : (float)(env->seed % 4) + (float)action;
  if (++env->steps == 3 && HAS("announce")) fputs("playing\n", stderr);
  outcome->terminated = env->steps == 5 && HAS("terminate");
  outcome->truncated = env->steps == 5 && HAS("truncate");
  return NULL;
}

const char* hogpen_observe(const struct hogpen_env* env, void* observation) {
  const int32_t* shape = env->spec.shape;
  const int count =
      (shape[1] ? shape[0] * shape[1] * shape[2] : shape[0]) + HAS("long") - HAS("short");
  for (int i = 0; i < count; ++i) {
    uint8_t value = env->seed >> (i % 8 * 8);
    if (i < 2) value = i == 0 ? env->steps : env->action;
    if (env->spec.type == HOGPEN_UINT8) {
      ((uint8_t*)observation)[i] = value;
    } else {
      ((float*)observation)[i] = HAS("nan-value") ? NAN : (float)value;
    }
  }
  return NULL;
}

#ifndef BLIND
const char* hogpen_draw(const struct hogpen_env* env, uint8_t* rgb) {
  rgb[0] = env->steps;
  rgb[1] = env->steps >> 8;
  rgb[5] = 255;
  return HAS("no-paint") ? "out of paint" : NULL;
}
#endif
