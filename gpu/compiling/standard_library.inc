// The part of the standard library that kernels and environments may use. NVRTC has none of its
// own, and CCCL's is not installed with it. docs/source.md lists what is here.
using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
using uintptr_t = unsigned long;
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define FLT_MAX 3.40282346638528859812e38F
#define FLT_EPSILON 1.1920928955078125e-7F
#define M_PI 3.14159265358979323846

namespace std {

using ::abs, ::acos, ::asin, ::atan, ::atan2, ::cbrt, ::ceil, ::copysign, ::cos, ::cosh, ::exp,
    ::exp2;
using ::expm1, ::fabs, ::floor, ::fmax, ::fmin, ::fmod, ::hypot, ::isfinite, ::isinf, ::isnan,
    ::log;
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::ptrdiff_t, ::size_t;
using ::log10, ::log1p, ::log2, ::lround, ::memcpy, ::memset, ::pow, ::remainder, ::round,
    ::signbit;
using ::sin, ::sinh, ::sqrt, ::tan, ::tanh, ::trunc;
using ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t, ::uintptr_t;

enum class byte : unsigned char {};
struct alignas(16) max_align_t {};

// Only so that declarations may name them.
template <typename T>
class vector;
template <typename T>
class span;

template <bool kFirst, typename A, typename B>
struct conditional {
  using type = A;
};
template <typename A, typename B>
struct conditional<false, A, B> {
  using type = B;
};
template <bool kFirst, typename A, typename B>
using conditional_t = conditional<kFirst, A, B>::type;
template <typename A, typename B>
inline constexpr bool is_same_v = false;
template <typename A>
inline constexpr bool is_same_v<A, A> = true;
template <typename T>
inline constexpr bool is_trivially_copyable_v = __is_trivially_copyable(T);

template <typename T, size_t kSize>
struct array {
  using value_type = T;
  constexpr T& operator[](size_t i) { return values[i]; }
  constexpr const T& operator[](size_t i) const { return values[i]; }
  constexpr T* data() { return values; }
  constexpr const T* data() const { return values; }
  constexpr T* begin() { return values; }
  constexpr const T* begin() const { return values; }
  constexpr T* end() { return values + kSize; }
  constexpr const T* end() const { return values + kSize; }
  constexpr T& front() { return values[0]; }
  constexpr const T& front() const { return values[0]; }
  constexpr T& back() { return values[kSize - 1]; }
  constexpr const T& back() const { return values[kSize - 1]; }
  constexpr size_t size() const { return kSize; }
  constexpr void fill(const T& value) {
    for (T& each : values) each = value;
  }
  template <size_t kIndex>
  constexpr T& get() {
    return values[kIndex];
  }
  template <size_t kIndex>
  constexpr const T& get() const {
    return values[kIndex];
  }
  constexpr bool operator==(const array&) const = default;

  T values[kSize];
};
template <typename T, typename... More>
array(T, More...) -> array<T, 1 + sizeof...(More)>;

// For structured bindings.
template <typename T>
struct tuple_size;
template <size_t kIndex, typename T>
struct tuple_element;
template <typename T, size_t kSize>
struct tuple_size<array<T, kSize>> {
  static constexpr size_t value = kSize;
};
template <typename T, size_t kSize>
struct tuple_size<const array<T, kSize>> {
  static constexpr size_t value = kSize;
};
template <size_t kIndex, typename T, size_t kSize>
struct tuple_element<kIndex, array<T, kSize>> {
  using type = T;
};
template <size_t kIndex, typename T, size_t kSize>
struct tuple_element<kIndex, const array<T, kSize>> {
  using type = const T;
};

template <typename A, typename B>
struct pair {
  A first;
  B second;
};

template <typename T>
constexpr size_t size(const T& values) {
  return values.size();
}
template <typename T, size_t kSize>
constexpr size_t size(const T (&)[kSize]) {
  return kSize;
}
template <typename T>
constexpr const T& min(const T& a, const T& b) {
  return b < a ? b : a;
}
template <typename T>
constexpr const T& max(const T& a, const T& b) {
  return a < b ? b : a;
}
template <typename T>
constexpr const T& clamp(const T& x, const T& low, const T& high) {
  return x < low ? low : (high < x ? high : x);
}
template <typename T, typename U>
constexpr T exchange(T& place, const U& value) {
  T old = place;
  place = value;
  return old;
}
template <typename T>
constexpr void swap(T& a, T& b) {
  b = exchange(a, b);
}
template <typename From, typename To>
constexpr To copy(From first, From last, To to) {
  while (first != last) *to++ = *first++;
  return to;
}
template <typename From, typename To>
constexpr To copy_n(From first, size_t count, To to) {
  return copy(first, first + count, to);
}
template <typename To, typename T>
constexpr void fill(To first, To last, const T& value) {
  while (first != last) *first++ = value;
}
template <typename To, typename T>
constexpr To fill_n(To first, size_t count, const T& value) {
  fill(first, first + count, value);
  return first + count;
}
template <typename From, typename T>
constexpr ptrdiff_t count(From first, From last, const T& value) {
  ptrdiff_t found = 0;
  while (first != last) found += *first++ == value;
  return found;
}

template <typename T>
struct numeric_limits {
  static constexpr bool kSigned = T(-1) < 0;
  static constexpr T max() { return T(~0UL >> (64 - (8 * sizeof(T)) + kSigned)); }
  static constexpr T min() { return kSigned ? -max() - 1 : 0; }
  static constexpr T lowest() { return min(); }
};
template <>
struct numeric_limits<float> {
  static constexpr float max() { return FLT_MAX; }
  static constexpr float lowest() { return -FLT_MAX; }
  static constexpr float epsilon() { return FLT_EPSILON; }
  static float infinity() { return INFINITY; }
};
template <>
struct numeric_limits<double> {
  static constexpr double max() { return 0x1.fffffffffffffp1023; }
  static constexpr double lowest() { return -max(); }
  static constexpr double epsilon() { return 0x1p-52; }
  static double infinity() { return INFINITY; }
};

namespace numbers {
template <typename T>
inline constexpr T pi_v = static_cast<T>(M_PI);
inline constexpr double pi = M_PI;
inline constexpr double e = 2.71828182845904523536;
inline constexpr double sqrt2 = 1.41421356237309504880;
}  // namespace numbers

}  // namespace std
