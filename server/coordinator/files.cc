// A session's way to and from users' files.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "server/coordinator/session.h"
#include "server/core/file.h"
#include "server/core/text.h"
#include "server/store/hdf5.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

constexpr Int usual_chunk_bytes = 1 << 20;

// The file that a save replaces: a link's target, and nothing but a regular file.
fs::path save_target(const std::string& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(path, error);
  if (error || !fs::is_directory(target.parent_path(), error)) {
    refuse(ErrorKind::file, "cannot write {}: {}", path,
           error ? error.message() : "its parent is no directory");
  }
  if (fs::exists(target, error) && !fs::is_regular_file(target, error)) {
    refuse(ErrorKind::file, "cannot write {}: it is not a regular file", path);
  }
  return target;
}

void check_names(const FileSpec& file) {
  if (!file.path.starts_with('/') || file.path.contains('\0'))
    refuse(ErrorKind::invalid, "'{:.200}' is not an absolute path", file.path.c_str());
  if (!is_plain_text(file.dataset, 4096))
    refuse(ErrorKind::invalid, "a dataset's name has up to 4096 bytes, and no control characters");
}

StoredArray inspect(const FileSpec& file) {
  if (file.dataset.empty() && (file.path.ends_with(".npy") || !Hdf5Dataset::is_hdf5(file.path)))
    return read_npy_header(file.path);
  return Hdf5Dataset(file.path, file.dataset).described();
}

Dims chunks_for(const Array& array, const FileSpec& file) {
  const Dims shape = array.shape();
  Dims chunks = file.chunks.empty() ? shape : checked_shape(file.chunks, array.type.size);
  if (shape.empty() || product(shape) == 0 || (file.chunks.empty() && file.compression == 0))
    return {};
  while (file.chunks.empty() && product(chunks) * array.type.size > usual_chunk_bytes) {
    Int& longest = *std::ranges::max_element(chunks);
    longest = ceil_div(longest, 2);
  }
  if (chunks.size() != shape.size() || product(chunks) == 0 ||
      product(chunks) * array.type.size > most_chunk_bytes) {
    refuse(ErrorKind::shape, "chunks of shape {} need the axes of {}, and 1 element to {} MiB",
           to_string(chunks), to_string(shape), most_chunk_bytes >> 20);
  }
  for (int axis = 0; axis < shape.size(); ++axis)
    chunks[axis] = std::min(chunks[axis], shape[axis]);
  return chunks;
}

StoredArray as_stored(const Array& array, const FileSpec& file) {
  StoredArray stored{.type = array.type, .shape = array.shape(), .dataset = file.dataset};
  if (!file.index.empty()) refuse(ErrorKind::invalid, "only `load` takes an index; save a view");
  if (file.dataset.empty() && (file.path.ends_with(".h5") || file.path.ends_with(".hdf5")))
    stored.dataset = "data";
  if (!stored.dataset.empty() && file.path.ends_with(".npy"))
    refuse(ErrorKind::invalid, "an .npy file has no datasets");
  if (stored.dataset.empty() && (!file.chunks.empty() || file.compression != 0))
    refuse(ErrorKind::invalid, "chunks and compression are for HDF5: name a `dataset`");
  if (!stored.dataset.empty() && array.type.is_record())
    refuse(ErrorKind::type, "HDF5 files take arrays of numbers, not {}", array.type.name());
  if (file.compression < 0 || file.compression > 9)
    refuse(ErrorKind::invalid, "compression is gzip's level, from 0 to 9, not {}",
           file.compression);
  stored.chunks = chunks_for(array, file);
  stored.compression = stored.chunks.empty() ? 0 : file.compression;
  return stored;
}

// So that each chunk has one owner.
Layout cut_between_chunks(Layout layout, const Dims& chunks) {
  for (int axis = 0; axis < chunks.size(); ++axis) {
    std::vector<Int> cuts = layout.cuts_on(axis);
    for (Int& cut : cuts) cut = std::min(round_up(cut, chunks[axis]), layout.shape[axis]);
    if (cuts != layout.cuts_on(axis)) layout = layout.with_cuts(axis, std::move(cuts));
  }
  return layout;
}

// As HDF5 itself does. Or else what another writer adds would be lost with the old file.
std::unique_ptr<File> locked(const fs::path& target) {
  struct stat opened{}, named{};
  if (stat(target.c_str(), &named) != 0) return nullptr;
  auto file = std::make_unique<File>(target, O_RDWR);
  if ((flock(file->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
      fstat(file->descriptor(), &opened) != 0 || stat(target.c_str(), &named) != 0 ||
      opened.st_ino != named.st_ino)
    refuse(ErrorKind::file, "cannot save {}: it is open elsewhere", target.string());
  return file;
}

// Gives the draft all of the file but the array's elements, and says where those go.
StoredArray begin_file(const Draft& draft, const fs::path& target, StoredArray stored) {
  if (stored.dataset.empty()) {
    const std::string header = make_npy_header(stored.type, stored.shape);
    draft.file().write(header.data(), stored.data_offset = std::ssize(header), 0);
    return stored;
  }
  std::error_code error;
  if (fs::file_size(target, error) > 0 && !error) {
    if (!fs::copy_file(target, draft.path(), fs::copy_options::overwrite_existing, error))
      refuse(ErrorKind::file, "{}", error.message());
    if (!Hdf5Dataset::is_hdf5(draft.path()))
      refuse(ErrorKind::file, "it exists, and is no HDF5 file");
  }
  const Hdf5Dataset dataset(draft.path(), stored);
  dataset.flush();
  if (!stored.chunks.empty()) return stored;
  return {.type = stored.type, .shape = stored.shape, .data_offset = dataset.offset()};
}

void gather_chunks(const FileAccess& access, const Layout& layout) {
  const Hdf5Dataset whole(access.path, access.stored.dataset, true);
  for (int worker = 1; worker < layout.cells(); ++worker) {
    if (!layout.box_of(worker).empty())
      whole.take_chunks({access.path_for(worker), access.stored.dataset}, layout.box_of(worker));
  }
  whole.flush();
}

}  // namespace

void Session::load(const std::string& name, const FileSpec& file, const Placement& placement) {
  refuse_in_loop("load a file");
  check_names(file);
  if (!file.chunks.empty() || file.compression != 0)
    refuse(ErrorKind::invalid, "only `save` takes chunks and compression");
  const auto rehearsed = rehearsed_files_.find({file.path, file.dataset});
  load(name, file, rehearsed == rehearsed_files_.end() ? inspect(file) : rehearsed->second,
       placement);
}

void Session::load(const std::string& name, const FileSpec& file, StoredArray stored,
                   const Placement& placement) {
  throw_if_cancelled();
  const View chosen = indexed(View::whole({}, stored.shape), file.index);
  const View filled = make_unfilled(name, stored.type, chosen.shape(), placement).view.boxed();

  // The new array, as seen along the file's axes, and forwards.
  FileAccess access{filled,        Direction::scatter,
                    file.path,     std::move(stored),
                    chosen.origin, Dims::filled(chosen.origin.size(), 1)};
  access.view.axes = PerAxis<ViewAxis>::filled(chosen.origin.size(), {ViewAxis::repeats, 1, 1});
  for (int axis = 0; axis < chosen.axes.size(); ++axis) {
    const auto [source, step, extent] = chosen.axes[axis];
    if (source == ViewAxis::repeats) continue;
    access.view.axes[source] = {axis, step < 0 ? -1 : 1, extent};
    access.step[source] = std::abs(step);
    if (step > 0) continue;
    access.view.origin[axis] = extent - 1;
    access.first[source] += (extent - 1) * step;
  }
  if (access.stored.fortran_order) {
    access.view = access.view.reversed_axes();
    for (Dims* dims : {&access.stored.shape, &access.first, &access.step})
      std::reverse(dims->begin(), dims->end());
  }
  pipeline_.flush(std::move(access), {}, ordinal_);
  mark_filled(filled);
}

void Session::save(const std::string& name, const FileSpec& file) {
  refuse_in_loop("save a file");
  check_names(file);
  Array array = computed(name);
  const StoredArray stored = as_stored(array, file);
  const fs::path target = save_target(file.path);

  std::shared_ptr<void> copy;
  if (!stored.chunks.empty() && array.layout.cells() > 1) {
    const Layout layout = cut_between_chunks(
        array.is_whole() ? array.layout : Layout::choose(stored.shape, pipeline_.target()),
        stored.chunks);
    if (!array.is_whole() || layout != array.layout) {
      std::tie(array, copy) = builder_.nameless_copy(array, layout);
      commit(true);
    }
  }
  pipeline_.flush();
  pipeline_.failures().throw_if_spoiled(array.view);
  throw_if_cancelled();
  if (audience_ != nullptr) {
    for (const std::string& dataset : {stored.dataset, std::string()})
      rehearsed_files_.insert_or_assign({file.path, dataset}, stored);
    return pipeline_.flush(FileAccess::whole(array.view, Direction::gather, file.path, stored));
  }

  // The earlier file stays whole until every rank has written its part of the new one.
  const std::unique_ptr<File> lock = stored.dataset.empty() ? nullptr : locked(target);
  struct stat earlier{};
  Draft draft(target,
              stat(target.c_str(), &earlier) == 0 ? int(earlier.st_mode & 0777) | 0200 : 0666);
  try {
    const FileAccess access = FileAccess::whole(array.view, Direction::gather, draft.path(),
                                                begin_file(draft, target, stored));
    const std::shared_ptr<void> parts(nullptr, [&](void*) {
      for (int worker = 1; !stored.chunks.empty() && worker < workers(); ++worker)
        unlink(access.path_for(worker).c_str());
    });
    pipeline_.flush(access, {}, ordinal_);
    if (!stored.chunks.empty()) gather_chunks(access, array.layout);
  } catch (Error& error) {
    error.failure.message = fmt::format("cannot save {}: {}", file.path, error.what());
    throw;
  }
  draft.commit();
  try {
    flush_folder(target.parent_path());
  } catch (const Error&) {
    // Some file systems cannot, and the user may not be allowed to read the folder.
  }
}

void Session::trace(const std::string& path) {
  refuse_in_loop("start or end a trace");
  if (!path.empty()) check_names({path});
  const fs::path target = path.empty() ? fs::path() : save_target(path);
  compute_all();
  pipeline_.flush();
  const fs::path ended = std::exchange(trace_file_, target);
  const std::string timeline = pipeline_.meter().restart_trace(!path.empty());
  if (ended.empty() || audience_ != nullptr || is_replaying_) return;
  Draft draft(ended, 0666);
  draft.file().write(timeline.data(), std::ssize(timeline), 0);
  draft.commit();
}

}  // namespace gridloomd
