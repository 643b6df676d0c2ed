#include "server/worker/routines/local_sort.h"

#include <bit>

namespace gridloomd {

constexpr Int least_lone_length = Int{1} << 20;

void LocalSort::sort(const char* keys, Int lines, Int length, char* sorted, Int* order) const {
  if (lines * length == 0) return;
  // A GPU's library takes one line at a time, which pays for long ones.
  if (lines > 1 && length >= least_lone_length && run_.launcher().on_gpu() &&
      run_.routine().plain_type != abi::Scalar::record) {
    for (Int first = 0; first < lines * length; first += length)
      sort(keys + first * size_, 1, length, sorted ? sorted + first * size_ : nullptr,
           order ? order + first : nullptr);
    return;
  }
  std::vector<Block> blocks;
  const auto scratch = [&](Int bytes) {
    return blocks.emplace_back(run_.site.pool.take(bytes)).get();
  };
  const Routine& routine = run_.routine();
  if (routine.plain_type == abi::Scalar::record ||
      !run_.site.device.sort({traits(routine.plain_type).kind, size_, routine.descending, lines,
                              length, keys, sorted, order},
                             scratch)) {
    merge_sort(keys, lines, length, sorted != nullptr ? sorted : scratch(lines * length * size_),
               order);
  }
}

void LocalSort::merge_sort(const char* keys, Int lines, Int length, char* sorted,
                           Int* order) const {
  const Int count = lines * length;
  const Block spare = run_.site.pool.take(count * size_),
              spare_order = run_.site.pool.take(order != nullptr ? count * Int{sizeof(Int)} : 0);
  Launcher launcher = run_.launcher();
  abi::Merge job{keys, nullptr, nullptr, nullptr, lines, length, 1, launcher.on_gpu() ? 4 : 4096};
  // The passes take turns so that the last ends in the results.
  for (int left = std::max<int>(std::bit_width<std::uint64_t>(length - 1), 1); left > 0;
       --left, job.run *= 2) {
    job.to = left % 2 == 1 ? sorted : spare.get();
    job.to_order = reinterpret_cast<abi::Int*>(left % 2 == 1 ? reinterpret_cast<char*>(order)
                                                             : spare_order.get());
    launcher.run(abi::merge_phase, job, lines * ceil_div(length, job.span),
                 std::min<Int>(job.span, length));
    job.from = job.to;
    job.from_order = job.to_order;
  }
}

void LocalSort::sort_by_key(const char* keys, const char* values, Int lines, Int length,
                            char* sorted, char* sorted_values) const {
  const Int count = lines * length;
  const Block block = run_.site.pool.take(run_.operands() > 2 ? count * Int{sizeof(Int)} : 0);
  sort(keys, lines, length, sorted, reinterpret_cast<Int*>(block.get()));
  if (!block) return;
  run_.launcher().run(abi::pick_phase,
                      abi::Pick{values, sorted_values, reinterpret_cast<abi::Int*>(block.get()),
                                count, length, run_.size_of(1)},
                      count);
}

}  // namespace gridloomd
