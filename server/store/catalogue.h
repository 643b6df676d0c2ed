// The published arrays of a state directory. Threads and services may share it.
//
//   catalogue.sqlite        the tables `arrays` and `unnamed`; its user_version is the format's
//   arrays/ID/array.npy     one version of an array, which never changes
//   arrays/ID/lock          locked while that is written or read
//
// A draft, or a version that has lost its name, is `unnamed`. Only those are ever removed, once
// nobody holds their lock.
#pragma once

#include <memory>
#include <vector>

#include "server/core/file.h"

namespace gridloomd {

class Database;

class Catalogue {
 public:
  // Its files stay for as long as this does.
  struct Version {
    std::filesystem::path file;
    std::unique_ptr<File> lock;
    std::uint64_t checksum = 0;
    std::string type;  // which, unlike the file, has the fields of a record
  };
  struct Entry {
    std::string name, type;
    std::vector<Int> shape;
    Int bytes;
  };

  // Makes it if need be. Refuses one of a format that this build does not know.
  explicit Catalogue(const std::filesystem::path& state_directory);
  ~Catalogue();

  static void check_name(const std::string& name);

  // A place for a file, which nobody sees before publish().
  Version draft();
  // When it returns, the entry is on disk, in place of any earlier one.
  void publish(const Entry& entry, const Version& version);
  Version find(const std::string& name);
  bool has(const std::string& name);
  void remove(const std::string& name);
  std::vector<Entry> list();

 private:
  Version hold(const std::string& id) const;
  void sweep();

  std::filesystem::path folder_;
  std::unique_ptr<Database> database_;
};

}  // namespace gridloomd
