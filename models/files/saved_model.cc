#include "models/files/saved_model.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "models/files/state_dict.h"
#include "models/graph/description.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;

// The returns' statistics are metadata alone, so that a state dict has no entry for them.
constexpr const char* kNormalizersKey = "hogpen_normalizers";
constexpr const char* kMean = "normalizer/mean";
constexpr const char* kDeviation = "normalizer/deviation";
constexpr int kClippingFormat = 1;
constexpr int kFormat = 2;
constexpr const char* kDamaged = "its normalisers are damaged, or of another model";

double Number(const Json& json, bool may_be_negative = false) {
  const auto value = json.get<double>();
  if (!std::isfinite(value) || (value < 0 && !may_be_negative)) throw UsageError(kDamaged);
  return value;
}

Moments ReadObservations(const TensorFile& file, const Json& json, int64_t features) {
  Moments moments(features);
  moments.count = Number(json.at("count"));
  moments.rough = json.value("rough", false);
  for (const char* name : {kMean, kDeviation}) {
    if (!file.tensors.contains(name) || std::ssize(file.tensors.at(name).values) != features) {
      throw UsageError(kDamaged);
    }
  }
  for (int64_t i = 0; i < features; ++i) {
    moments.means[i] = Number(file.tensors.at(kMean).values[i], /*may_be_negative=*/true);
    // These sums give the same unit, also as more of the same observations join them.
    const double unit = Number(file.tensors.at(kDeviation).values[i]);
    moments.squares[i] = unit * unit * moments.count;
    moments.distances[i] = unit / 2 * moments.count;
  }
  return moments;
}

Moments ReadReturns(const Json& json) {
  Moments moments(1);
  moments.count = Number(json.at("count"));
  moments.peak = Number(json.at("peak"));
  moments.rough = json.value("rough", moments.peak == 0);
  moments.means[0] = Number(json.at("mean"), /*may_be_negative=*/true);
  moments.squares[0] = std::pow(Number(json.at("deviation")), 2) * moments.count;
  return moments;
}

}  // namespace

TensorFile ToTensorFile(const SharedModel& model, Weights which) {
  TensorFile file;
  StoreTensors(model.architecture(), model.weights(which), "", file);
  const auto read = [&](const SharedMoments& moments) {
    return which == Weights::kSnapshot ? moments.Get(SharedMoments::kSnapshot) : moments.Sum();
  };
  Json json;
  int format = kFormat;
  if (const Moments moments = read(model.observation_moments()); moments.features() > 0) {
    const Shape& shape = model.architecture().input().shape;
    file.tensors[kMean] = {shape, {moments.means.begin(), moments.means.end()}};
    StoredTensor& deviations = file.tensors[kDeviation] = {shape, {}};
    for (int64_t i = 0; i < moments.features(); ++i) {
      deviations.values.push_back(static_cast<float>(moments.Unit(i)));
    }
    json["observations"] = {{"count", moments.count}, {"rough", moments.rough}};
    if (moments.clips) format = kClippingFormat;
  }
  if (const Moments moments = read(model.return_moments()); moments.features() > 0) {
    json["returns"] = {{"count", moments.count},
                       {"mean", moments.means[0]},
                       {"deviation", moments.Deviation(0)},
                       {"peak", moments.peak},
                       {"rough", moments.rough}};
  }
  if (!json.empty()) {
    json["format"] = format;
    file.metadata[kNormalizersKey] = json.dump();
  }
  DescribeModel(model.architecture(), file);
  return file;
}

bool NormalizesObservations(const TensorFile& file) { return file.tensors.contains(kMean); }

void CopyNormalizers(const TensorFile& from, TensorFile& to) {
  if (from.metadata.contains(kNormalizersKey))
    to.metadata[kNormalizersKey] = from.metadata.at(kNormalizersKey);
  for (const char* name : {kMean, kDeviation}) {
    if (from.tensors.contains(name)) to.tensors[name] = from.tensors.at(name);
  }
}

void RestoreNormalizers(const TensorFile& file, const SharedModel& model) {
  const SharedMoments& observations = model.observation_moments();
  if (NormalizesObservations(file) && observations.features() == 0) {
    throw UsageError(
        "it was trained on standardised observations, and needs learn.normalize.observations=true");
  }
  if (!file.metadata.contains(kNormalizersKey)) {
    if (NormalizesObservations(file)) throw UsageError(kDamaged);
    return;
  }
  try {
    const Json json = Json::parse(file.metadata.at(kNormalizersKey));
    const bool clips = json.at("format") == kClippingFormat;
    if (!clips && json["format"] != kFormat)
      throw UsageError("its normalisers need a newer hogpen");
    if (NormalizesObservations(file)) {
      Moments moments = ReadObservations(file, json.at("observations"), observations.features());
      moments.clips = clips;
      observations.Inherit(moments);
    }
    if (json.contains("returns") && model.return_moments().features() > 0) {
      model.return_moments().Inherit(ReadReturns(json["returns"]));
    }
  } catch (const Json::exception&) {
    throw UsageError(kDamaged);
  }
}

void DoubtRewardScale(const SharedModel& model) {
  if (model.return_moments().features() == 0) return;
  Moments moments = model.return_moments().Sum();
  moments.rough = true;
  model.return_moments().Inherit(moments);
}

}  // namespace hogpen
