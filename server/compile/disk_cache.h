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

  // How often get() has found the file, and how often it has not.
  Int hits() const { return hits_; }
  Int misses() const { return misses_; }

 private:
  void evict() const;

  std::filesystem::path directory_;
  Int capacity_;
  std::atomic<Int> unchecked_bytes_;  // added since the last look at the directory's size
  std::atomic<Int> hits_ = 0, misses_ = 0;
};

}  // namespace gridloomd
