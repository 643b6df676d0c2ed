#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

namespace gridloom::cli {

std::string json_string(std::string_view text);

// Unlike protobuf's own JSON, this writes 64-bit integers as numbers.
std::string json_object(const google::protobuf::Message& message);
// The value that json_object() writes for one field.
std::string json_field(const google::protobuf::Message& message,
                       const google::protobuf::FieldDescriptor& field);

}  // namespace gridloom::cli
