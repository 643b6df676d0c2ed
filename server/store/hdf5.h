// Datasets in HDF5 files. The library is not asked to be parallel: many ranks may read a file, and
// one at a time changes it. Whatever fails is an Error that names the path.
#pragma once

#include <filesystem>
#include <memory>

#include "server/core/box.h"
#include "server/core/stored_array.h"

namespace gridloomd {

class Hdf5Dataset {
 public:
  static bool is_hdf5(const std::filesystem::path& path);

  // Opens one. Without a name, the file must have no other.
  Hdf5Dataset(const std::filesystem::path& path, const std::string& name, bool writes = false);
  // Makes one, in place of any of that name. A file that is missing or empty is made too.
  Hdf5Dataset(const std::filesystem::path& path, const StoredArray& array);
  ~Hdf5Dataset();

  StoredArray described() const;
  // Of one without chunks, whose elements any rank may then write.
  Int offset() const;

  // In C order. The box's extents count the elements, which lie `step` apart from its low corner.
  void read(const Box& box, const Dims& step, char* elements) const;
  void write(const Box& box, const char* elements) const;
  // Copies the chunks in this box from a dataset that is stored alike, without unpacking them.
  void take_chunks(const Hdf5Dataset& from, const Box& box) const;
  void flush() const;

 private:
  struct Open;
  std::unique_ptr<Open> open_;
};

}  // namespace gridloomd
