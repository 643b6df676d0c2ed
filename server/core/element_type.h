// The type of an array's elements.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/core/vocabulary.h"

namespace gridloomd {

inline constexpr int max_record_bytes = 512;

// What the rest of the server needs to know of a number type.
struct ScalarTraits {
  std::string_view name;      // NumPy's
  std::string_view cpp_name;  // in a kernel
  char kind;                  // NumPy's: b, i, u, f or c
  int size;
};

const ScalarTraits& traits(abi::Scalar scalar);

struct ElementType {
  abi::Scalar scalar{};
  int size = 1;
  std::vector<abi::Scalar> fields;  // of a record, flattened; empty if unknown

  static ElementType of(abi::Scalar scalar) { return {scalar, traits(scalar).size, {}}; }
  // Reads the names that name() gives.
  static ElementType named(std::string_view name);

  bool is_record() const { return scalar == abi::Scalar::record; }
  std::string name() const;
  // Equal, but for fields that one side does not know.
  bool matches(const ElementType& other) const;
};

}  // namespace gridloomd
