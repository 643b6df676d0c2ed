// Numbers as signed integers that sort in their order, for the libraries that sort those.
#pragma once

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define GRIDLOOM_ANYWHERE __host__ __device__
#else
#define GRIDLOOM_ANYWHERE
#endif

namespace gridloomd {

// Lines of numbers that follow each other. Either result may be null.
struct SortJob {
  char kind;  // as NumPy's
  int size;
  bool descending;
  std::int64_t lines, length;
  const char* values;
  char* sorted;
  std::int64_t* order;  // within each line
};

// `Bits` is the unsigned type of the numbers' size. All NaNs become one, which comes last.
template <class Bits, class Key>
struct SortKeys {
  static constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  static constexpr Bits infinity = Bits(sizeof(Bits) == 8 ? 0x7ff0000000000000 : 0x7f800000);
  static constexpr Bits nan = infinity | infinity >> 1;

  bool is_float;
  Bits bias;  // makes an unsigned number a signed one
  Key flip;

  explicit SortKeys(const SortJob& job)
      : is_float(job.kind == 'f'),
        bias(job.kind == 'u' || job.kind == 'b' ? sign : 0),
        flip(job.descending ? -1 : 0) {}

  GRIDLOOM_ANYWHERE Bits canonical(Bits bits) const {
    return is_float && Bits(bits & ~sign) > infinity ? nan : bits;
  }

  // -0 comes before +0, unless `merges_zeros`.
  GRIDLOOM_ANYWHERE Key key(Bits bits, bool merges_zeros) const {
    bits = is_float && merges_zeros && bits == sign ? 0 : canonical(bits);
    return Key(std::make_signed_t<Bits>(mirrored(bits) ^ bias)) ^ flip;
  }
  GRIDLOOM_ANYWHERE Bits bits(Key key) const { return mirrored(Bits(Bits(key ^ flip) ^ bias)); }

 private:
  GRIDLOOM_ANYWHERE Bits mirrored(Bits bits) const {
    return is_float && bits >= sign ? Bits(bits ^ ~sign) : bits;
  }
};

// Calls action(keys) with the SortKeys for the job's numbers.
template <class Action>
void with_sort_keys(const SortJob& job, const Action& action) {
  if (job.size == 1) action(SortKeys<std::uint8_t, std::int32_t>(job));
  if (job.size == 2) action(SortKeys<std::uint16_t, std::int32_t>(job));
  if (job.size == 4) action(SortKeys<std::uint32_t, std::int32_t>(job));
  if (job.size == 8) action(SortKeys<std::uint64_t, std::int64_t>(job));
}

}  // namespace gridloomd
