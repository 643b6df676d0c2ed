// Text that users give.
#pragma once

#include <algorithm>
#include <string>

namespace gridloomd {

// Whether it is that short, and has no control characters.
inline bool is_plain_text(std::string_view text, std::size_t most_bytes) {
  return text.size() <= most_bytes &&
         std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 127; });
}

// Some editors start a text with one.
inline void drop_byte_order_mark(std::string& text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
}

}  // namespace gridloomd
