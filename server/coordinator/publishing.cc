// A session's way to and from files with checksums: those of the catalogue, and of checkpoints.
#include <fcntl.h>

#include "server/coordinator/session.h"
#include "server/store/catalogue.h"
#include "server/store/checksum.h"

namespace gridloomd {
namespace {

// In rounds, so that other sessions get their turns.
std::uint64_t checksum_on(Cluster& cluster, const std::filesystem::path& file) {
  constexpr Int blocks_each = 8;
  const Int blocks = ceil_div(File(file, O_RDONLY).size(), checksum_block_bytes);
  const int workers = cluster.target().workers;
  std::uint64_t sum = 0;
  for (Int first = 0; first < blocks; first += blocks_each * workers) {
    const Report report = cluster.command(
        Checksum{file, first, std::min(blocks_each, ceil_div(blocks - first, workers))});
    if (report.failure) throw Error(*report.failure);
    sum += report.checksum;
  }
  return sum;
}

}  // namespace

std::uint64_t Session::store(const std::string& name, const std::filesystem::path& file) {
  save(name, {file});
  return checksum_on(cluster_, file);
}

void Session::verify(const std::filesystem::path& file, std::uint64_t checksum,
                     std::string_view what) {
  if (audience_ == nullptr && checksum_on(cluster_, file) != checksum)
    refuse(ErrorKind::file, "{} is corrupt: {} has changed since", what, file.string());
}

void Session::restore(const std::string& name, const std::filesystem::path& file,
                      std::uint64_t checksum) {
  verify(file, checksum, "the checkpoint");
  const Array& array = builder_.array(name);
  pipeline_.flush(
      FileAccess::whole(array.view, Direction::scatter, file,
                        {.type = array.type,
                         .shape = array.shape(),
                         .data_offset = std::ssize(make_npy_header(array.type, array.shape()))}),
      {}, ordinal_);
}

void Session::publish(const std::string& name, const std::string& as) {
  refuse_in_loop("publish an array");
  Catalogue::check_name(as);
  const Array array = computed(name);
  if (audience_ != nullptr) {
    rehearsed_names_.insert_or_assign(as, StoredArray{array.type, array.shape()});
    return pipeline_.flush(FileAccess::whole(array.view, Direction::gather, as, {}));
  }
  Catalogue catalogue(cluster_.store());
  Catalogue::Version version = catalogue.draft();
  version.checksum = store(name, version.file);
  const Dims shape = array.shape();
  catalogue.publish(
      {as, array.type.name(), {shape.begin(), shape.end()}, product(shape) * array.type.size},
      version);
}

void Session::attach(const std::string& name, const std::string& from, const Placement& placement) {
  refuse_in_loop("attach an array");
  Catalogue::check_name(from);
  if (const auto rehearsed = rehearsed_names_.find(from); rehearsed != rehearsed_names_.end())
    return load(name, {from}, rehearsed->second, placement);
  const Catalogue::Version version = Catalogue(cluster_.store()).find(from);
  verify(version.file, version.checksum, fmt::format("the published array '{}'", from));
  StoredArray header = read_npy_header(version.file);
  const ElementType type = ElementType::named(version.type);
  if (type.size != header.type.size)
    refuse(ErrorKind::file, "the catalogue's entry for '{}' is corrupt", from);
  header.type = type;
  load(name, {version.file}, header, placement);
}

void Session::unpublish(const std::string& name) {
  refuse_in_loop("remove a published array");
  Catalogue::check_name(name);
  if (audience_ == nullptr) Catalogue(cluster_.store()).remove(name);
}

}  // namespace gridloomd
