#pragma once

#include <gridloom/errors.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace gridloom::detail {

inline constexpr std::size_t max_text_bytes = 1 << 20;

struct MissingFile : FileError {
  using FileError::FileError;
};

// A file's content, less a UTF-8 byte-order mark, and with LF for each CR that ends a line alone.
// Throws FileError, also past max_text_bytes.
std::string read_text(const std::filesystem::path& path);

// The line, from 1, that holds this byte.
int line_at(std::string_view text, std::size_t offset);

// Protobuf cannot parse a message with a string in any other encoding, and the stream would end.
// Throws InvalidRequest, whose message starts with `what`.
void require_utf8(std::string_view text, std::string_view what);

}  // namespace gridloom::detail
