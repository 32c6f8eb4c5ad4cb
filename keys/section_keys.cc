#include "keys/section_keys.h"

#include "keys/config_types.h"

namespace hogpen {
namespace {

template <typename Section, typename T>
SectionKey<Section> Declare(const char* name, T Section::* member, const ValueType<T>& type,
                            const char* help) {
  return {name,
          type.accepts,
          help,
          type.schema,
          [=](Section& section, const YamlValue& value) { section.*member = type.read(value); },
          [=](const Section& section) { return type.write(section.*member); }};
}

}  // namespace

const std::vector<SectionKey<SweepSettings>>& SweepKeys() {
  static const std::vector<SectionKey<SweepSettings>> kKeys = {
      Declare("cumulative", &SweepSettings::cumulative, Flag(),
              "Each of sweep.points keeps the settings of those before it, as on a ladder."),
      Declare("repeats", &SweepSettings::repeats, Int(1, 1000), "Runs of each point and seed."),
      Declare("seeds", &SweepSettings::seeds, Int(1, 1000),
              "Seeds for each point, counting up from its seed."),
      Declare("warmup", &SweepSettings::warmup, Seconds(0, 3600),
              "Seconds of a discarded run before each point's first sample. 0: no such run."),
      Declare("scaling", &SweepSettings::scaling, Choice<Scaling>(),
              "strong: the actors share stop.steps. weak: stop.steps is for each actor."),
      Declare("max_points", &SweepSettings::max_points, Count(1, 10'000),
              "A sweep with more points is refused."),
      Declare("parallel", &SweepSettings::parallel, Or("auto", Int(1, 1024)),
              "Runs at once. auto: 1 if they are being timed, else as many as fit."),
  };
  return kKeys;
}

const std::vector<SectionKey<SearchSettings>>& SearchKeys() {
  static const std::vector<SectionKey<SearchSettings>> kKeys = {
      Declare("trials", &SearchSettings::trials, Count(1, 10'000), "Settings to try."),
      Declare("goal", &SearchSettings::goal, Choice<SearchGoal>(),
              "The highest final return, or the shortest time to stop.mean_return."),
      Declare("seeds", &SearchSettings::seeds, Int(1, 1000),
              "Runs of a trial that is not stopped early."),
      Declare("fresh_seeds", &SearchSettings::fresh_seeds, Int(1, 1000),
              "Runs that confirm each of the best trials, and the configuration as given."),
      Declare("prune", &SearchSettings::prune, Flag(), "Stop poor trials early."),
      Declare("parallel", &SearchSettings::parallel, Or("auto", Int(1, 1024)),
              "Runs at once. auto: 1 if they are being timed, else as many as fit."),
      Declare("storage", &SearchSettings::storage, Or("none", Text("a database's URL, or a file")),
              "Optuna's storage, through which several hosts share one search."),
      Declare("population", &SearchSettings::population, Or("none", Int(2, 1024)),
              "Train so many runs with population-based training, in place of trials."),
      Declare("rounds", &SearchSettings::rounds, Int(1, 1000),
              "Rounds into which a population's stop.steps is divided."),
  };
  return kKeys;
}

}  // namespace hogpen
