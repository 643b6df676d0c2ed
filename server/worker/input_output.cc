#include "server/worker/input_output.h"

#include <fcntl.h>

#include <cstring>

#include "server/core/error.h"
#include "server/core/file.h"
#include "server/store/hdf5.h"

namespace gridloomd {
namespace {

constexpr Int file_chunk_bytes = Int{4} << 20, file_piece_bytes = Int{16} << 20;

// Elements this far apart are read one by one.
constexpr Int widest_read_gap = 1 << 12;

// Moves boxes of a FileAccess's view, which are dense in host memory.
class OpenFile {
 public:
  OpenFile(const FileAccess& access, int worker, bool is_first)
      : access_(access), stored_(access.stored) {
    const bool inward = access.direction == Direction::scatter;
    if (stored_.dataset.empty()) {
      raw_.emplace(access.path, inward ? O_RDONLY : O_WRONLY);
    } else if (inward) {
      hdf5_.emplace(access.path, stored_.dataset);
      const StoredArray found = hdf5_->described();
      if (!found.type.matches(stored_.type)) refuse(ErrorKind::file, "{} has changed", access.path);
    } else if (worker > 0 && is_first) {
      hdf5_.emplace(access.path_for(worker), stored_);
    } else {
      hdf5_.emplace(access.path_for(worker), stored_.dataset, true);
    }
  }

  void read(const Box& points, char* data) {
    if (hdf5_)
      return hdf5_->read(Box::of(points.shape()).shifted(in_file(points.low)), access_.step, data);
    char* end = data;
    const Int size = stored_.type.size;
    for_each_run(points, [&](Int offset, Int count, Int gap) {
      if (gap == size) raw_->read(end, count * size, offset);
      const Int most = gap > widest_read_gap ? 1 : file_chunk_bytes / gap;
      for (Int done = 0; gap > size && done < count; done += most) {
        const Int now = std::min(most, count - done);
        sparse_.resize((now - 1) * gap + size);
        raw_->read(sparse_.data(), std::ssize(sparse_), offset + done * gap);
        for (Int i = 0; i < now; ++i) std::memcpy(end + (done + i) * size, &sparse_[i * gap], size);
      }
      end += count * size;
    });
    for (char* unit = data; stored_.swap_unit > 1 && unit < end; unit += stored_.swap_unit)
      std::reverse(unit, unit + stored_.swap_unit);
  }

  void write(const Box& points, const char* data) const {
    if (hdf5_) return hdf5_->write(points, data);
    for_each_run(points, [&](Int offset, Int count, Int size) {
      raw_->write(data, count * size, offset);
      data += count * size;
    });
  }

  void flush(bool is_last) const {
    hdf5_ ? hdf5_->flush() : is_last ? raw_->flush_to_disk() : raw_->start_flushing();
  }

 private:
  Dims in_file(const Dims& point) const {
    return Box{point, point}.scaled(access_.step).low + access_.first;
  }

  // Calls visit(offset, count, gap) for each run of evenly spaced elements, in order.
  template <class Visit>
  void for_each_run(const Box& points, const Visit& visit) const {
    const Frame whole =
        Frame::dense(Box::of(stored_.shape.empty() ? Dims{1} : stored_.shape), stored_.type.size);
    int axis = points.axes() - 1;
    Int count = points.extent(axis);
    const Int gap = access_.step[axis] * stored_.type.size;
    while (axis > 0 && count * gap == access_.step[axis - 1] * whole.strides[axis - 1])
      count *= points.extent(--axis);
    Box starts = points;
    for (; axis < points.axes(); ++axis) starts.high[axis] = starts.low[axis] + 1;
    for_each_point(starts, [&](const Dims& start) {
      visit(stored_.data_offset + whole.offset_of(in_file(start)), count, gap);
    });
  }

  const FileAccess& access_;
  const StoredArray& stored_;
  std::optional<File> raw_;
  std::optional<Hdf5Dataset> hdf5_;
  std::vector<char> sparse_;
};

// The points that had better move together, because the file packs them together.
Dims grain_of(const FileAccess& access) {
  Dims grain = access.stored.chunks;
  for (int axis = 0; axis < grain.size(); ++axis)
    grain[axis] = ceil_div(grain[axis], access.step[axis]);
  const bool is_kept =
      !grain.empty() && product(grain) * access.stored.type.size <= most_chunk_bytes;
  return is_kept ? grain : Dims::filled(access.step.size(), 1);
}

}  // namespace

void apply(const Stream& stream, Site& site, Holdings& holdings, std::span<char> host) {
  Shard& shard = holdings.shard(stream.view.buffer);
  const bool inward = stream.direction == Direction::scatter;
  char* data = host.data();
  for (const Box& points : boxes_of_run(stream.view.shape(), stream.first, stream.count)) {
    const Route route(Need::at_first_worker(stream.view, points), shard.layout(), stream.direction,
                      site);
    const Window window(site.pool, route.box(), stream.view, shard.element_size());
    const Int bytes = route.box().volume() * shard.element_size();
    if (inward && bytes > 0) site.device.transfer(window.block.get(), data, bytes);
    route.move(site, shard, window.elements, stream.view.image(points));
    if (!inward && bytes > 0) site.device.transfer(data, window.block.get(), bytes);
    if (inward) shard.note_write(stream.view.image(points));
    data += bytes;
  }
}

Int pieces_of(const FileAccess& access, const Shard& shard) {
  const Int most = std::min(shard.layout().largest_box().volume(), access.view.box().volume());
  return std::max<Int>(ceil_div(most * shard.element_size(), file_piece_bytes), 1);
}

Int apply(const FileAccess& access, Int piece, Site& site, Holdings& holdings) {
  Shard& shard = holdings.shard(access.view.buffer);
  const bool inward = access.direction == Direction::scatter;
  if (inward) shard.note_write(Box::of(shard.layout().shape));
  const int size = shard.element_size();
  const Box own = access.view.preimage(shard.owned());
  if (own.empty() || (!inward && shard.layout().replicated && site.worker > 0)) return 0;

  OpenFile file(access, site.worker, piece == 0);
  const Strided elements = shard.elements().viewed(access.view);
  const Dims grain = grain_of(access);
  const Chunks chunks(own.in_tiles(grain),
                      std::max<Int>(file_chunk_bytes / size / product(grain), 1));
  std::vector<char> host(std::min(chunks[0].scaled(grain).volume(), own.volume()) * size);
  const Block packed = site.pool.take(std::ssize(host));
  const Int pieces = pieces_of(access, shard);
  Int moved = 0;
  for (Int i = chunks.size() * piece / pieces; i < chunks.size() * (piece + 1) / pieces; ++i) {
    const Frame frame = Frame::dense(intersection(chunks[i].scaled(grain), own), size);
    const Strided dense = Strided::of(packed.get(), frame);
    if (inward) {
      file.read(frame.box, host.data());
      site.device.transfer(packed.get(), host.data(), frame.bytes);
      copy(site, elements, dense, frame.box, size);
    } else {
      copy(site, dense, elements, frame.box, size);
      site.device.transfer(host.data(), packed.get(), frame.bytes);
      file.write(frame.box, host.data());
    }
    moved += frame.bytes;
  }
  if (!inward) file.flush(piece + 1 == pieces);
  return moved;
}

}  // namespace gridloomd
