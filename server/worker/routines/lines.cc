// Reductions and scans along the lines of a worker's box.
#include <algorithm>
#include <bit>

#include "server/worker/routines/routine.h"

namespace gridloomd {
namespace {

constexpr Int cpu_width = 4096, least_span = 64, least_tiled_length = 512, short_scan = 8;

// The chosen axes of the box, in the order of `from`'s memory, and joined where they are
// contiguous.
abi::Walk walk_of(const Box& box, const PerAxis<bool>& axes, bool chosen, const Dims& from,
                  const Dims& to, const Dims& other) {
  PerAxis<int> order;
  for (int axis = 0; axis < box.axes(); ++axis) {
    if (axes[axis] == chosen && box.extent(axis) != 1) order.push_back(axis);
  }
  std::ranges::stable_sort(order,
                           [&](int a, int b) { return std::abs(from[a]) > std::abs(from[b]); });
  abi::Walk walk{0, {1}};
  for (const int axis : order) {
    const Int count = box.extent(axis);
    const abi::Walk::Offsets& outer = walk.stride[std::max<Int>(walk.axes - 1, 0)];
    const bool joins = walk.axes > 0 && outer.from == from[axis] * count &&
                       outer.to == to[axis] * count && outer.other == other[axis] * count;
    walk.axes += joins ? 0 : 1;
    walk.count[walk.axes - 1] = (joins ? walk.count[walk.axes - 1] : 1) * count;
    walk.stride[walk.axes - 1] = {from[axis], to[axis], other[axis]};
  }
  walk.axes = std::max<Int>(walk.axes, 1);
  return walk;
}

bool lies_along_memory(const abi::Lines& job) {
  const auto gap = [](const abi::Walk& walk) { return std::abs(walk.stride[walk.axes - 1].from); };
  return job.across.size() == 1 || gap(job.along) < gap(job.across);
}

// Cuts lines into parts if there are too few for all threads.
void cut(abi::Lines& job, const Launcher& launcher, Int most_parts, Int short_line = 0) {
  const Int threads = launcher.threads();
  job.width = launcher.on_gpu() || (lies_along_memory(job) && job.along.size() > short_line) ||
                      job.across.count[job.across.axes - 1] < 8
                  ? 1
                  : cpu_width;
  const Int length = job.along.size(), wanted = launcher.on_gpu() ? threads
                                                : job.bundles() >= 4 * threads
                                                    ? 1
                                                    : threads * job.bundles();
  job.parts = std::clamp<Int>(std::min<Int>(wanted / (job.bundles() * job.lanes), most_parts), 1,
                              std::max<Int>(length / (least_span * job.lanes), 1));
  job.span = round_up(ceil_div(length, job.parts), least_span);
  job.parts = std::max<Int>(ceil_div(length, std::max<Int>(job.span, 1)), 1);
}

// With the stride 0 along the lines.
Dims one_per_line(Dims strides, const PerAxis<bool>& axes) {
  for (int axis = 0; axis < axes.size(); ++axis) strides[axis] *= axes[axis] ? 0 : 1;
  return strides;
}

}  // namespace

void reduce(const RoutineRun& run) {
  if (run.box_of(1).empty()) return;
  const Box box = run.box();
  const PerAxis<bool>& axes = run.routine().axes;
  const Strided &from = run.fields.to_read(0), &to = run.fields.to_write(1);
  const Dims results = one_per_line(to.strides, axes), none = Dims::filled(box.axes(), 0);
  Int first_position = 0;
  for (int axis = 0; axis < box.axes(); ++axis) {
    if (axes[axis])
      first_position = first_position * run.routine().work.shape[axis] + box.low[axis];
  }
  abi::Reduce job{
      {walk_of(box, axes, false, from.strides, results, none),
       walk_of(box, axes, true, from.strides, results, none), from.shifted(box.low).origin,
       to.shifted(run.box_of(1).low).origin, abi::Word(first_position)},
      run.routine().gives_totals};
  Launcher launcher = run.launcher();
  const auto lanes_for = [&](Int length) {
    return launcher.on_gpu()
               ? Int(std::bit_floor<std::uint64_t>(std::clamp<Int>(length / 8, 1, 32)))
               : 1;
  };
  job.lanes = lies_along_memory(job) || job.across.size() < 32 ? lanes_for(job.along.size()) : 1;
  cut(job, launcher, 4096, abi::Reduce::short_line);

  const Int lines = job.across.size();
  const Block partials =
      run.site.pool.take(job.parts > 1 ? job.parts * lines * run.routine().total_size : 0);
  job.partials = partials.get();
  launcher.run(abi::Reduce::elements, job, job.bundles() * job.parts * job.lanes,
               job.span * job.width);
  if (job.parts == 1) return;
  job.width = 1;
  job.lanes = lanes_for(job.parts);
  launcher.run(abi::Reduce::partial_results, job, lines * job.lanes, job.parts);
}

void scan(const RoutineRun& run) {
  const Box box = run.box();
  const bool carries = run.routine().kind == RoutineKind::carry;
  const int result = carries ? 0 : 1, ends = result + 1;
  const bool has_ends = run.operands() > ends;
  if (has_ends ? run.box_of(ends).empty() : box.empty()) return;

  const PerAxis<bool>& axes = run.routine().axes;
  const Strided &from = run.fields.to_read(0), &to = run.fields.to_write(result);
  const Strided other = has_ends ? run.fields.to_read(ends).shifted(run.box_of(ends).low)
                                 : Strided{0, Dims::filled(box.axes(), 0)};
  const Dims strides = one_per_line(other.strides, axes);
  abi::Scan job{{walk_of(box, axes, false, from.strides, to.strides, strides),
                 walk_of(box, axes, true, from.strides, to.strides, strides),
                 from.shifted(box.low).origin, to.shifted(box.low).origin, other.origin},
                run.routine().exclusive};
  job.lanes = 1;
  Launcher launcher = run.launcher();
  const Int size = run.size_of(result), lines = job.across.size(), length = job.along.size();
  if (carries) {
    if (run.box_of(ends).low[run.routine().axis()] == 0) return;
    cut(job, launcher, length);
    if (launcher.on_gpu()) job.parts = ceil_div(length, job.span = 4);
    return launcher.run(abi::Scan::carry, job, job.bundles() * job.parts, job.span * job.width);
  }

  // A warp takes a longer line only if there are enough to keep the GPU busy.
  const Int longest_row =
      64 * lines >= launcher.threads() ? 8 * least_tiled_length : least_tiled_length;
  if (launcher.on_gpu() && length > short_scan && length < longest_row && lies_along_memory(job)) {
    job.lanes = Int(std::bit_floor<std::uint64_t>(std::clamp<Int>(length / 4, 4, 32)));
    return launcher.run(abi::Scan::rows, job, lines * job.lanes);
  }

  if (launcher.on_gpu() && length >= least_tiled_length &&
      job.along.stride[0].from == run.size_of(0) && job.along.stride[0].to == size) {
    job.parts = ceil_div(length, Int{abi::threads_per_block} * abi::Scan::items_per_thread(size));
    const Int bytes = 2 * lines * job.parts * abi::Scan::slot_bytes(size);
    const Block slots = run.site.pool.take(bytes);
    run.site.device.zero(job.partials = slots.get(), bytes);
    return launcher.run(abi::Scan::tiles, job, lines * job.parts * abi::threads_per_block);
  }

  // In parts, every element is read twice, which takes more than two threads to make up for.
  cut(job, launcher, launcher.threads() > 2 ? 4096 : 1, short_scan);
  const Block partials = run.site.pool.take(job.parts > 1 ? job.parts * lines * size : 0);
  job.partials = partials.get();
  if (job.parts > 1) {
    launcher.run(abi::Scan::sum_parts, job, job.bundles() * job.parts, job.span * job.width);
    launcher.run(abi::Scan::scan_sums, job, lines, job.parts);
  }
  launcher.run(abi::Scan::scan_parts, job, job.bundles() * job.parts, job.span * job.width);
}

}  // namespace gridloomd
