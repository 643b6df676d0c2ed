#include "text.h"

#include <fmt/format.h>
#include <gridloom/errors.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <locale>

namespace gridloom::detail {

std::string read_text(const std::filesystem::path& path) {
  std::string text(max_text_bytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(text.data(), std::ssize(text));
  if (file) {
    throw FileError(
        fmt::format("{} is larger than the limit of {} bytes", path.string(), max_text_bytes));
  }
  if (!file.eof()) {
    const int cause = errno;
    const std::string message =
        fmt::format("cannot read {}: {}", path.string(), std::strerror(cause));
    if (cause == ENOENT || cause == ENOTDIR) throw MissingFile(message);
    throw FileError(message);
  }
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  text.resize(file.gcount());
  if (text.starts_with(mark)) text.erase(0, mark.size());
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] != '\n') text[at] = '\n';
  }
  return text.substr();  // a copy, which does not hold room for the largest file
}

int line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<int>(std::count(text.begin(), text.begin() + offset, '\n'));
}

void require_utf8(std::string_view text, std::string_view what) {
  using Decoder = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  const auto* begin = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state{};
  const std::size_t valid = std::use_facet<Decoder>(std::locale::classic())
                                .length(state, begin, begin + text.size(), text.size());
  if (valid == text.size()) return;
  throw InvalidRequest(fmt::format("{} has the byte {:#04x} in its line {}: write it as UTF-8",
                                   what, static_cast<unsigned char>(text[valid]),
                                   line_at(text, valid)));
}

}  // namespace gridloom::detail
