#include "server/front/state_directory.h"

#include <fcntl.h>
#include <google/protobuf/util/json_util.h>
#include <sys/file.h>
#include <unistd.h>

#include "gridloom/v1/gridloom.pb.h"
#include "server/core/error.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_version = "1\n";

fs::path made(const fs::path& path) {
  make_private_directory(path);
  return path;
}

}  // namespace

void refuse_taken(const fs::path& state_directory) {
  refuse(ErrorKind::invalid,
         "a service is already running in {}; stop it with `gridloom down`, or choose another "
         "--state-dir",
         state_directory.string());
}

StateDirectory::StateDirectory(const fs::path& path)
    : path_(made(path)), lock_(path / "lock", O_RDWR | O_CREAT) {
  if (flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) refuse_errno("cannot lock " + path.string());
    refuse_taken(path);
  }
  if (!fs::exists(path / "format")) replace_file(path / "format", format_version);
  if (const std::string found = read_file(path / "format"); found != format_version) {
    refuse(ErrorKind::invalid,
           "{} has format {:.20}, which this Gridloom does not know; upgrade it", path.string(),
           found.substr(0, found.find('\n')));
  }
  withdraw();
}

void StateDirectory::announce(const gridloom::v1::Connection& connection) const {
  std::string json;
  invariant(google::protobuf::util::MessageToJsonString(connection, &json).ok(), "JSON failed");
  replace_file(path_ / "connection.json", json + "\n");
}

void StateDirectory::withdraw() const { unlink((path_ / "connection.json").c_str()); }

}  // namespace gridloomd
