#include "envs/observation_picture.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "models/interface/observation_encoder.h"

namespace hogpen {
namespace {

// How much of red (0), green (1) or blue (2) is in a channel's hue.
float Tint(int64_t channel, int64_t channels, int colour) {
  if (channels == 1) return 1;
  const double turns = std::abs(std::remainder((1.0 * channel / channels) - (colour / 3.0), 1));
  return static_cast<float>(std::clamp(2 - (6 * turns), 0.0, 1.0));
}

class ObservedEnvironment : public VectorEnvironment {
 public:
  ObservedEnvironment(std::unique_ptr<VectorEnvironment> inner, ObservationEncoder encoder)
      : inner_(std::move(inner)),
        encoder_(std::move(encoder)),
        seen_(ElementCount(encoder_.input().shape)) {}

  bool Ready() override { return inner_->Ready(); }
  void Wait() override { inner_->Wait(); }
  const StepTables& tables() const override { return inner_->tables(); }
  void StartReset(StreamKey key) override { inner_->StartReset(key); }
  void Step(int count) override { inner_->Step(count); }

  std::optional<Picture> Draw() override {
    if (std::optional<Picture> own = inner_->Draw()) return own;
    if (!tables().transitions[0].idle) {
      encoder_.Encode(tables().observations, 0, std::as_writable_bytes(std::span(seen_)));
    }
    const Shape& shape = encoder_.input().shape;
    const int64_t pixels = shape[1] * shape[2];
    for (int64_t i = 0; i < shape[0] * pixels; ++i) {
      black_ = std::min(black_, seen_[i]);
      white_ = std::max(white_, seen_[i]);
    }
    Picture picture{static_cast<int>(shape[2]), static_cast<int>(shape[1])};
    picture.rgb.resize(3 * pixels);
    for (int64_t channel = 0; channel < shape[0]; ++channel) {
      for (int colour = 0; colour < 3; ++colour) {
        const float gain = 255 * Tint(channel, shape[0], colour) / (white_ - black_);
        for (int64_t pixel = 0; pixel < pixels; ++pixel) {
          const float level = gain * (seen_[(channel * pixels) + pixel] - black_);
          uint8_t& byte = picture.rgb[(3 * pixel) + colour];
          byte = std::max(byte, static_cast<uint8_t>(std::lround(level)));
        }
      }
    }
    return picture;
  }

 private:
  std::unique_ptr<VectorEnvironment> inner_;
  ObservationEncoder encoder_;
  std::vector<float> seen_;
  // The range only widens, so that pictures do not flicker.
  float black_ = 0;
  float white_ = 1;
};

}  // namespace

EnvironmentKind WithObservationPictures(EnvironmentKind kind) {
  const ObservationEncoder encoder(kind.observations, /*skips_mask=*/true, /*floats=*/true);
  if (encoder.input().shape.size() != 3) return kind;
  kind.make = [make = kind.make, encoder](const VectorSpec& spec) {
    return std::make_unique<ObservedEnvironment>(make(spec), encoder);
  };
  return kind;
}

}  // namespace hogpen
