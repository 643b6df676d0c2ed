// Plain values as bytes, for other ranks of the same build.
#pragma once

#include <boost/pfr/core.hpp>
#include <cereal/archives/binary.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "server/core/vocabulary.h"

namespace gridloom::abi {

template <class Archive>
void serialize(Archive& archive, Fault& fault) {
  archive(cereal::binary_data(&fault, sizeof fault));
}

}  // namespace gridloom::abi

namespace gridloomd {

template <class Archive, class T>
  requires std::is_aggregate_v<T>
void serialize(Archive& archive, T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    archive(cereal::binary_data(&value, sizeof value));
  } else {
    boost::pfr::for_each_field(value, [&](auto& field) { archive(field); });
  }
}

template <class Archive, class T>
void serialize(Archive& archive, PerAxis<T>& values) {
  archive(cereal::binary_data(&values, sizeof values));
}

template <class T>
std::string encode(const T& value) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(value);
  return std::move(bytes).str();
}

template <class T>
T decode(std::string encoded) {
  std::istringstream bytes(std::move(encoded));
  T value{};
  cereal::BinaryInputArchive{bytes}(value);
  return value;
}

}  // namespace gridloomd
