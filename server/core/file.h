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
