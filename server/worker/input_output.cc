#include "server/worker/input_output.h"

#include <fcntl.h>

#include "server/core/file.h"

namespace gridloomd {
namespace {

constexpr Int file_chunk_bytes = Int{4} << 20, file_piece_bytes = Int{16} << 20;

// Calls visit(offset, bytes) for each run that these points take in a dense array, in order.
template <class Visit>
void for_each_run(const Box& points, const Frame& whole, const Visit& visit) {
  int axis = points.axes() - 1;
  while (axis > 0 && points.extent(axis) == whole.box.extent(axis)) --axis;
  const Int bytes = points.extent(axis) * whole.strides[axis];
  Box starts = points;
  for (; axis < points.axes(); ++axis) starts.high[axis] = starts.low[axis] + 1;
  for_each_point(starts, [&](const Dims& start) { visit(whole.offset_of(start), bytes); });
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

void apply(const FileAccess& access, Int piece, Site& site, Holdings& holdings) {
  Shard& shard = holdings.shard(access.view.buffer);
  const bool inward = access.direction == Direction::scatter;
  if (inward) shard.note_write(Box::of(shard.layout().shape));
  const int size = shard.element_size();
  const Box own = access.view.preimage(shard.owned());
  if (own.empty() || (!inward && shard.layout().replicated && site.worker > 0)) return;

  const File file(access.path, inward ? O_RDONLY : O_WRONLY);
  const Frame in_file = Frame::dense(access.view.box(), size);
  const Strided elements = shard.elements().viewed(access.view);
  const Chunks chunks(own, file_chunk_bytes / size);
  std::vector<char> host(chunks[0].volume() * size);
  const Block packed = site.pool.take(std::ssize(host));
  const Int pieces = pieces_of(access, shard);
  for (Int i = chunks.size() * piece / pieces; i < chunks.size() * (piece + 1) / pieces; ++i) {
    const Frame frame = Frame::dense(chunks[i], size);
    const Strided dense = Strided::of(packed.get(), frame);
    std::vector<BoxCopy> copy;
    add_copy(copy, inward ? elements : dense, inward ? dense : elements, frame.box, size);
    if (!inward) {
      site.device.copy(copy);
      site.device.transfer(host.data(), packed.get(), frame.bytes);
    }
    char* data = host.data();
    for_each_run(frame.box, in_file, [&](Int offset, Int bytes) {
      inward ? file.read(data, bytes, access.data_offset + offset)
             : file.write(data, bytes, access.data_offset + offset);
      data += bytes;
    });
    if (!inward) continue;
    for (char* unit = host.data(); access.swap_unit > 1 && unit < data; unit += access.swap_unit) {
      std::reverse(unit, unit + access.swap_unit);
    }
    site.device.transfer(packed.get(), host.data(), frame.bytes);
    site.device.copy(copy);
  }
  if (!inward) piece + 1 < pieces ? file.start_flushing() : file.flush_to_disk();
}

}  // namespace gridloomd
