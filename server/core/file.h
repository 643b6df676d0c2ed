// An open file. Whatever fails is an Error that names the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "server/core/vocabulary.h"

namespace gridloomd {

class File {
 public:
  // `flags` and `mode` are open(2)'s.
  File(std::filesystem::path path, int flags, int mode = 0600);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  bool is_regular() const;
  Int size() const;

  // Both move all the bytes, or fail.
  void read(void* bytes, Int count, Int offset) const;
  void write(const void* bytes, Int count, Int offset) const;
  void flush_to_disk() const;
  // Waits for what the last call has set going, so that flush_to_disk() never has much to do.
  void start_flushing() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view content);

// Whether it is that short, and has no control characters.
inline bool is_plain_text(std::string_view text, std::size_t most_bytes) {
  return text.size() <= most_bytes && std::none_of(text.begin(), text.end(), [](unsigned char c) {
           return c < ' ' || c == 127;
         });
}

// Some editors start a text with one.
inline void drop_byte_order_mark(std::string& text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
}

// Makes the directory, for its owner alone, if it is missing. Refuses one that others can write to.
void make_private_directory(const std::filesystem::path& path);

// Puts the names in it on disk.
void flush_folder(const std::filesystem::path& folder);

// A new file beside `target`, which replaces it whole on commit() and otherwise vanishes.
class Draft {
 public:
  Draft(std::filesystem::path target, int mode);
  ~Draft();

  const std::filesystem::path& path() const { return path_; }
  const File& file() const { return file_; }
  void commit();

 private:
  std::filesystem::path target_, path_;
  File file_;
};

// Writes a private file through a Draft.
void replace_file(const std::filesystem::path& path, std::string_view content);

// Hexadecimal digits from the system's source of randomness.
std::string random_hex(int digits);

}  // namespace gridloomd
