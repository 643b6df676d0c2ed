#include "scalar_field.h"

#include <fmt/format.h>
#include <gridloom/errors.h>
#include <yaml-cpp/yaml.h>

#include <utility>

#include "scalars.h"
#include "text.h"

namespace gridloom::cli {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

// Reflection has one method for a single field and another for a repeated one.
template <class T>
using Setter = void (pb::Reflection::*)(pb::Message*, const Field*, T) const;

template <class T>
void store(pb::Message& message, const Field& field, T value, Setter<T> set, Setter<T> add) {
  (message.GetReflection()->*(field.is_repeated() ? add : set))(&message, &field, std::move(value));
}

template <class T>
T integer(const std::string& text) {
  if constexpr (std::is_same_v<T, std::uint64_t>) {
    if (const auto n = parse_number(text); n.has_large_integer()) return n.large_integer();
  }
  const std::int64_t value = parse_integer(text);
  if (std::in_range<T>(value)) return static_cast<T>(value);
  throw std::invalid_argument(fmt::format("'{}' is not between {} and {}", text,
                                          std::numeric_limits<T>::min(),
                                          std::numeric_limits<T>::max()));
}

}  // namespace

void store_scalar(const std::string& text, pb::Message& message, const Field& field) {
  using R = pb::Reflection;
  switch (field.cpp_type()) {
    case Field::CPPTYPE_STRING: try { detail::require_utf8(text, "this text");
      } catch (const InvalidRequest& error) {
        throw std::invalid_argument(error.what());
      }
      return store<std::string>(message, field, text, &R::SetString, &R::AddString);
    case Field::CPPTYPE_INT32:
      return store(message, field, integer<std::int32_t>(text), &R::SetInt32, &R::AddInt32);
    case Field::CPPTYPE_INT64:
      return store(message, field, integer<std::int64_t>(text), &R::SetInt64, &R::AddInt64);
    case Field::CPPTYPE_UINT32:
      return store(message, field, integer<std::uint32_t>(text), &R::SetUInt32, &R::AddUInt32);
    case Field::CPPTYPE_UINT64:
      return store(message, field, integer<std::uint64_t>(text), &R::SetUInt64, &R::AddUInt64);
    case Field::CPPTYPE_FLOAT:
      return store<float>(message, field, parse_real(text), &R::SetFloat, &R::AddFloat);
    case Field::CPPTYPE_DOUBLE:
      return store(message, field, parse_real(text), &R::SetDouble, &R::AddDouble);
    case Field::CPPTYPE_BOOL:
      if (bool value = false; YAML::convert<bool>::decode(YAML::Node(text), value)) {
        return store(message, field, value, &R::SetBool, &R::AddBool);
      }
      throw std::invalid_argument(fmt::format("'{}' is neither true nor false", text));
    default:
      if (const auto* value = field.enum_type()->FindValueByName(text)) {
        return store(message, field, value, &R::SetEnum, &R::AddEnum);
      }
      throw std::invalid_argument(fmt::format("'{}' is no {}", text, field.enum_type()->name()));
  }
}

}  // namespace gridloom::cli
