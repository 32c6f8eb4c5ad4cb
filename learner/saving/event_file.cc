// The file is TFRecords of tensorflow.Event messages. The few fields that scalars need are encoded
// here, since a second protobuf runtime beside LibTorch's would clash with it.
#include "learner/saving/event_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/crc.hpp>
#include <chrono>
#include <ctime>
#include <limits>

namespace hogpen {
namespace {

// Field numbers, from TensorBoard's event.proto and summary.proto.
constexpr int kEventWallTime = 1;
constexpr int kEventStep = 2;
constexpr int kEventFileVersion = 3;
constexpr int kEventSummary = 5;
constexpr int kEventSessionLog = 7;
constexpr int kSessionLogStatus = 1;
constexpr int kSummaryValue = 1;
constexpr int kValueTag = 1;
constexpr int kValueNumber = 2;
constexpr int kStatusStart = 1;

constexpr double kLargest = std::numeric_limits<float>::max();

template <typename T>
std::string Raw(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7) bytes.push_back(static_cast<char>(value | 128));
  return bytes + static_cast<char>(value);
}

// A field starts with its number and, in three bits, the way that its value is written.
std::string WholeField(int field, uint64_t value) { return Varint(field << 3) + Varint(value); }
std::string Field(int field, double value) { return Varint((field << 3) | 1) + Raw(value); }
std::string Field(int field, float value) { return Varint((field << 3) | 5) + Raw(value); }
std::string Field(int field, const std::string& bytes) {
  return Varint((field << 3) | 2) + Varint(bytes.size()) + bytes;
}

// Followed by their CRC-32C, masked as TFRecords have it.
std::string Checked(const std::string& bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return bytes + Raw<uint32_t>(std::rotr<uint32_t>(crc.checksum(), 15) + 0xA282EAD8U);
}

}  // namespace

// TensorBoard reads a folder's files in the order of their names.
EventFile::EventFile(const std::filesystem::path& folder, int launch, int64_t step)
    : file_(folder /
            fmt::format("events.out.tfevents.{}.hogpen.{:04}", std::time(nullptr), launch)),
      step_(step) {
  Write(0, Field(kEventFileVersion, "brain.Event:2"));
  // Readers take the first start of a folder for no restart, so every file has one.
  Write(launch == 0 ? 0 : step + 1,
        Field(kEventSessionLog, WholeField(kSessionLogStatus, kStatusStart)));
}

void EventFile::Append(int64_t step, const Scalars& scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    const auto number = static_cast<float>(std::clamp(value, -kLargest, kLargest));
    summary += Field(kSummaryValue, Field(kValueTag, tag) + Field(kValueNumber, number));
  }
  step_ = std::max(step_, step);
  Write(step_, Field(kEventSummary, summary));
}

void EventFile::Write(int64_t step, const std::string& content) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const std::string event =
      Field(kEventWallTime, now.count()) + WholeField(kEventStep, step) + content;
  file_.Append(Checked(Raw<uint64_t>(event.size())) + Checked(event));
}

}  // namespace hogpen
