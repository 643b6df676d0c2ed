#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace gridloom::cli {

// Sets a field that is not a message, or appends to it if it is repeated. The field's type decides
// what `text` means. Throws std::invalid_argument with the cause.
void store_scalar(const std::string& text, google::protobuf::Message& message,
                  const google::protobuf::FieldDescriptor& field);

}  // namespace gridloom::cli
