#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace gridloom::cli {

std::string json_string(const std::string& text);

// Unlike protobuf's own JSON, this writes 64-bit integers as numbers.
std::string json_object(const google::protobuf::Message& message);

}  // namespace gridloom::cli
