#include "json.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

namespace gridloom::cli {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

// `index` is ignored unless the field is repeated.
std::string json_value(const pb::Message& message, const Field& field, int index) {
  using R = pb::Reflection;
  const auto get = [&](auto single, auto repeated) -> decltype(auto) {
    const R& r = *message.GetReflection();
    return field.is_repeated() ? (r.*repeated)(message, &field, index)
                               : (r.*single)(message, &field);
  };
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32: return fmt::to_string(get(&R::GetInt32, &R::GetRepeatedInt32));
    case Field::CPPTYPE_INT64: return fmt::to_string(get(&R::GetInt64, &R::GetRepeatedInt64));
    case Field::CPPTYPE_UINT32: return fmt::to_string(get(&R::GetUInt32, &R::GetRepeatedUInt32));
    case Field::CPPTYPE_UINT64: return fmt::to_string(get(&R::GetUInt64, &R::GetRepeatedUInt64));
    case Field::CPPTYPE_FLOAT: return fmt::to_string(get(&R::GetFloat, &R::GetRepeatedFloat));
    case Field::CPPTYPE_DOUBLE: return fmt::to_string(get(&R::GetDouble, &R::GetRepeatedDouble));
    case Field::CPPTYPE_BOOL: return fmt::to_string(get(&R::GetBool, &R::GetRepeatedBool));
    case Field::CPPTYPE_ENUM: return json_string(get(&R::GetEnum, &R::GetRepeatedEnum)->name());
    case Field::CPPTYPE_STRING: return json_string(get(&R::GetString, &R::GetRepeatedString));
    case Field::CPPTYPE_MESSAGE: break;
  }
  const R& r = *message.GetReflection();
  return json_object(field.is_repeated() ? r.GetRepeatedMessage(message, &field, index)
                                         : r.GetMessage(message, &field));
}

}  // namespace

std::string json_field(const pb::Message& message, const Field& field) {
  if (!field.is_repeated()) return json_value(message, field, 0);
  std::vector<std::string> items(message.GetReflection()->FieldSize(message, &field));
  for (int i = 0; i < std::ssize(items); ++i) items[i] = json_value(message, field, i);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string json_string(std::string_view text) {
  // A message may quote bytes that are not UTF-8.
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::ignore);
}

std::string json_object(const pb::Message& message) {
  const pb::Descriptor& type = *message.GetDescriptor();
  std::vector<std::string> members;
  for (int i = 0; i < type.field_count(); ++i) {
    const Field& field = *type.field(i);
    if (field.has_presence() && !message.GetReflection()->HasField(message, &field)) continue;
    members.push_back(fmt::format("\"{}\": {}", field.name(), json_field(message, field)));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

}  // namespace gridloom::cli
