#include "server/device/cpu_rings.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "server/core/error.h"

namespace gridloomd {
namespace {

// No memory is reserved for scratch, and one worker cannot fail a pass alone.
void check(bool succeeded) {
  if (!succeeded) die("cannot map scratch memory: " + std::generic_category().message(errno));
}

}  // namespace

Rings::Rings() : file_(memfd_create("gridloom-scratch", MFD_CLOEXEC)) { check(file_ >= 0); }

Rings::~Rings() {
  unmap();
  close(file_);
}

void Rings::unmap() {
  for (const std::span<char> ring : rings_) munmap(ring.data(), 2 * ring.size());
  rings_.clear();
}

void Rings::fit(std::span<const Int> bytes, bool tight) {
  static const Int page_bytes = sysconf(_SC_PAGESIZE);
  const auto serves = [&](Int wanted, std::span<char> ring) {
    const Int spare = std::ssize(ring) - wanted;
    return spare >= 0 && (!tight || spare < wanted / 4 + page_bytes);
  };
  if (bytes.size() <= rings_.size() &&
      std::equal(bytes.begin(), bytes.end(), rings_.begin(), serves))
    return;

  unmap();
  Int offset = 0;
  for (const Int wanted : bytes) {
    const Int size = round_up(wanted, page_bytes);
    if (offset + size > file_bytes_) check(ftruncate(file_, file_bytes_ = offset + size) == 0);
    void* const room = mmap(nullptr, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(room != MAP_FAILED);
    char* const start = rings_.emplace_back(static_cast<char*>(room), size).data();
    for (char* const half : {start, start + size}) {
      check(mmap(half, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file_,
                 offset) == half);
    }
    offset += size;
  }
}

}  // namespace gridloomd
