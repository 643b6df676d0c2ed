#include "server/compile/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <vector>

#include "server/core/error.h"
#include "server/core/file.h"

namespace gridloomd {

namespace fs = std::filesystem;

DiskCache::DiskCache(fs::path directory, Int capacity)
    : directory_(std::move(directory)), capacity_(capacity), unchecked_bytes_(capacity) {
  // The daemon runs what it finds here.
  make_private_directory(directory_);
}

fs::path DiskCache::get(const std::string& key, const std::function<std::string()>& make) {
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  fs::path path = directory_ / fmt::format("{:016x}{:016x}.bin", hash.high64, hash.low64);
  if (utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0) {
    ++hits_;
    return path;
  }

  ++misses_;
  const std::string content = make();
  if ((unchecked_bytes_ += std::ssize(content)) > capacity_ / 16) {
    unchecked_bytes_ = 0;
    evict();
  }
  make_private_directory(directory_);  // the user may have cleared the cache
  replace_file(path, content);
  return path;
}

void DiskCache::evict() const {
  struct Entry {
    fs::file_time_type used;
    Int size;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code gone;  // another process evicts too
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_, gone)) {
    if (entry.path().extension() != ".bin") continue;
    const Entry found{entry.last_write_time(gone), Int(entry.file_size(gone)), entry.path()};
    if (!gone) entries.push_back(found);
  }
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) { return a.used > b.used; });
  Int kept = 0;
  for (const Entry& entry : entries) {
    if ((kept += entry.size) > capacity_) fs::remove(entry.path, gone);
  }
}

}  // namespace gridloomd
