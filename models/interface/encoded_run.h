// How some of an observation's values become a model's input, on the host or on a GPU.
#ifndef HOGPEN_MODELS_INTERFACE_ENCODED_RUN_H_
#define HOGPEN_MODELS_INTERFACE_ENCODED_RUN_H_

#include <cstddef>
#include <cstdint>

#include "common/any_device.h"

namespace hogpen {

// A whole Box or MultiBinary, or consecutive discrete entries that have the same values.
struct EncodedRun {
  enum Form : uint8_t { kFloats, kBytes, kBytesToFloats, kFlags, kOneHot };

  HOGPEN_ANY_DEVICE constexpr bool copies() const {
    return channels == 1 && (form == kBytes || (form == kFloats && scale == 1));
  }

  // Whether the values lie within their space, which a Box's need not.
  HOGPEN_ANY_DEVICE bool Accepts(const void* leaf) const {
    bool within = true;
    for (int64_t i = 0; form >= kFlags && i < count; ++i) {
      const int64_t value = static_cast<const int64_t*>(leaf)[first + i];
      within &= value >= start && value <= start + (options - 1);
    }
    return within;
  }

  HOGPEN_ANY_DEVICE void Encode(const void* leaf, std::byte* row) const {
    auto* const floats = reinterpret_cast<float*>(row + offset);
    const auto scaled = [by = scale](float value) { return value * by; };
    switch (form) {
      case kFloats:
        return CopyBox(static_cast<const float*>(leaf), floats, scaled);
      case kBytes:
        return CopyBox(static_cast<const uint8_t*>(leaf), reinterpret_cast<uint8_t*>(row + offset),
                       [](uint8_t value) { return value; });
      case kBytesToFloats:
        return CopyBox(static_cast<const uint8_t*>(leaf), floats, scaled);
      case kFlags:
        return CopyBox(static_cast<const int64_t*>(leaf), floats,
                       [by = scale](int64_t flag) { return flag != 0 ? by : 0; });
      case kOneHot:
        for (int64_t i = 0; i < count * options; ++i) floats[i] = 0;
        for (int64_t i = 0; i < count; ++i)
          floats[(i * options) + (static_cast<const int64_t*>(leaf)[first + i] - start)] = scale;
    }
  }

  int column = 0;  // Of the leaf.
  Form form = kFloats;
  int64_t first = 0;  // In the leaf.
  int64_t count = 0;
  int64_t offset = 0;  // In a row, in bytes.
  float scale = 1;
  int64_t channels = 1;  // Above 1, they come last in each image of so many pixels, and go first.
  int64_t pixels = 1;
  int64_t start = 0;  // Of a discrete entry's values.
  int64_t options = 2;

 private:
  template <typename From, typename To, typename Convert>
  HOGPEN_ANY_DEVICE void CopyBox(const From* __restrict from, To* __restrict to,
                                 Convert convert) const {
    // A store of a byte might change a member, for all that the compiler knows.
    const int64_t size = count;
    const int64_t stride = channels;
    const int64_t plane = pixels;
    if (stride == 1) {
      for (int64_t i = 0; i < size; ++i) to[i] = convert(from[i]);
      return;
    }
    for (int64_t image = 0; image < size; image += plane * stride) {
      for (int64_t channel = 0; channel < stride; ++channel, to += plane) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < plane; ++i) to[i] = convert(from[image + (i * stride) + channel]);
      }
    }
  }
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_INTERFACE_ENCODED_RUN_H_
