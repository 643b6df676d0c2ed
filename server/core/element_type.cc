#include "server/core/element_type.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "server/core/error.h"

namespace gridloomd {
namespace {

constexpr std::array<ScalarTraits, 13> numbers{{
    {"bool", "bool", 'b', 1},
    {"int8", "int8_t", 'i', 1},
    {"int16", "int16_t", 'i', 2},
    {"int32", "int32_t", 'i', 4},
    {"int64", "int64_t", 'i', 8},
    {"uint8", "uint8_t", 'u', 1},
    {"uint16", "uint16_t", 'u', 2},
    {"uint32", "uint32_t", 'u', 4},
    {"uint64", "uint64_t", 'u', 8},
    {"float32", "float", 'f', 4},
    {"float64", "double", 'f', 8},
    {"complex64", "complex<float>", 'c', 8},
    {"complex128", "complex<double>", 'c', 16},
}};

abi::Scalar number_named(std::string_view name) {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i].name == name) return static_cast<abi::Scalar>(i);
  }
  refuse(ErrorKind::type,
         "'{:.60}' is no element type; use bool, int8 to int64, uint8 to uint64, float32, "
         "float64, complex64 or complex128",
         name);
}

}  // namespace

const ScalarTraits& traits(abi::Scalar scalar) { return numbers.at(static_cast<int>(scalar)); }

ElementType ElementType::named(std::string_view name) {
  constexpr std::string_view prefix = "record";
  if (!name.starts_with(prefix)) return of(number_named(name));

  ElementType type{abi::Scalar::record, 0, {}};
  std::string_view rest(std::from_chars(name.begin() + prefix.size(), name.end(), type.size).ptr,
                        name.end());
  if (type.size < 1 || type.size > max_record_bytes) {
    refuse(ErrorKind::type, "'{:.60}': a record takes 1 to {} bytes", name, max_record_bytes);
  }
  while (!rest.empty() && rest != ")") {
    const std::size_t end = std::min(rest.find_first_of(",)", 1), rest.size());
    type.fields.push_back(number_named(rest.substr(1, end - 1)));
    rest.remove_prefix(end);
  }
  return type;
}

std::string ElementType::name() const {
  if (!is_record()) return std::string(traits(scalar).name);
  if (fields.empty()) return fmt::format("record{}", size);
  std::vector<std::string_view> names(fields.size());
  std::ranges::transform(fields, names.begin(),
                         [](abi::Scalar field) { return traits(field).name; });
  return fmt::format("record{}({})", size, fmt::join(names, ","));
}

bool ElementType::matches(const ElementType& other) const {
  return scalar == other.scalar && size == other.size &&
         (fields.empty() || other.fields.empty() || fields == other.fields);
}

}  // namespace gridloomd
