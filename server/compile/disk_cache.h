// Compiled kernels on disk, by a hash of what they were made from.
// Any number of processes, on any number of hosts, may share the directory.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>

#include "server/core/vocabulary.h"

namespace gridloomd {

class DiskCache {
 public:
  // Past `capacity` bytes, the entries that were used longest ago go.
  DiskCache(std::filesystem::path directory, Int capacity);

  // The file for this key, which `make` fills if it is missing. What `make` throws passes through.
  std::filesystem::path get(const std::string& key, const std::function<std::string()>& make);

 private:
  void evict() const;

  std::filesystem::path directory_;
  Int capacity_;
  std::atomic<Int> unchecked_bytes_;  // added since the last look at the directory's size
};

}  // namespace gridloomd
