#include "server/core/file.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "server/core/error.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

template <class Byte, class Call>
void transfer(const File& file, const fs::path& path, const char* verb, Call call, Byte* bytes,
              Int count, Int offset) {
  for (Int done = 0; done < count;) {
    const Int moved = call(file.descriptor(), bytes + done, count - done, offset + done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved < 0) refuse_errno(fmt::format("cannot {} {}", verb, path.string()));
    if (moved == 0)
      refuse(ErrorKind::file, "{} ends early, at byte {}", path.string(), offset + done);
    done += moved;
  }
}

struct stat status_of(int descriptor) {
  struct stat status{};
  invariant(fstat(descriptor, &status) == 0, "fstat failed on an open file");
  return status;
}

}  // namespace

File::File(fs::path path, int flags, int mode)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) refuse_errno("cannot open " + path_.string());
}

File::~File() { close(descriptor_); }

bool File::is_regular() const { return S_ISREG(status_of(descriptor_).st_mode); }

Int File::size() const { return status_of(descriptor_).st_size; }

void File::read(void* bytes, Int count, Int offset) const {
  transfer(*this, path_, "read", pread, static_cast<char*>(bytes), count, offset);
}

void File::write(const void* bytes, Int count, Int offset) const {
  transfer(*this, path_, "write", pwrite, static_cast<const char*>(bytes), count, offset);
}

void File::flush_to_disk() const {
  if (fdatasync(descriptor_) != 0) refuse_errno("cannot write " + path_.string());
}

void File::start_flushing() const {
  // An error that this reports is not reported again.
  if (sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) !=
          0 &&
      (errno == EIO || errno == ENOSPC || errno == EDQUOT))
    refuse_errno("cannot write " + path_.string());
}

void flush_folder(const fs::path& folder) { File(folder, O_RDONLY | O_DIRECTORY).flush_to_disk(); }

std::string read_file(const fs::path& path) {
  const File file(path, O_RDONLY);
  std::string content(file.size(), '\0');
  file.read(content.data(), std::ssize(content), 0);
  return content;
}

void write_file(const fs::path& path, std::string_view content) {
  File(path, O_WRONLY | O_CREAT | O_TRUNC).write(content.data(), std::ssize(content), 0);
}

void make_private_directory(const fs::path& path) {
  std::error_code reported_below;
  if (fs::create_directories(path, reported_below)) chmod(path.c_str(), 0700);
  const struct stat status = status_of(File(path, O_RDONLY | O_DIRECTORY).descriptor());
  if (status.st_uid != geteuid() || (status.st_mode & S_IWOTH) != 0) {
    refuse(ErrorKind::file, "other users can write to {}; choose a directory of your own",
           path.string());
  }
}

Draft::Draft(fs::path target, int mode)
    : target_(std::move(target)),
      path_(target_.parent_path() / (".gridloom-" + random_hex(16))),
      file_(path_, O_WRONLY | O_CREAT | O_EXCL, mode) {}

Draft::~Draft() { unlink(path_.c_str()); }

void Draft::commit() {
  file_.flush_to_disk();
  if (rename(path_.c_str(), target_.c_str()) != 0) refuse_errno("cannot write " + target_.string());
}

void replace_file(const fs::path& path, std::string_view content) {
  Draft draft(path, 0600);
  draft.file().write(content.data(), std::ssize(content), 0);
  draft.commit();
}

std::string random_hex(int digits) {
  std::string text(digits, '\0');
  invariant(getrandom(text.data(), digits, 0) == digits, "the system gave no random bytes");
  for (char& digit : text) digit = "0123456789abcdef"[digit & 15];
  return text;
}

}  // namespace gridloomd
