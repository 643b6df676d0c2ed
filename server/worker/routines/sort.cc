// Sorts lines, which each worker holds whole, or one line that spans workers.
//
// For that, each sorts its part, and all find where to cut their parts. They exchange what lies
// between the cuts, sort again, and pass the few surplus elements on.
#include "server/worker/collectives.h"
#include "server/worker/routines/local_sort.h"
#include "server/worker/routines/splitters.h"

namespace gridloomd {
namespace {

// An operand's box as lines that follow each other: in its own memory if it lies so, or else a
// copy.
class Packed {
 public:
  Packed(const RoutineRun& run, int operand, bool is_read)
      : run_(run), box_(run.box()), size_(run.size_of(operand)), own_(run.fields.to_read(operand)) {
    const int along = run.routine().axis();
    Strided dense{0, own_.strides};
    Int bytes = size_;
    bool is_dense = true;
    for (int i = box_.axes(); i >= 0; --i) {
      if (i == along) continue;
      const int axis = i == box_.axes() ? along : i;
      is_dense &= box_.extent(axis) <= 1 || own_.strides[axis] == bytes;
      dense.strides[axis] = std::exchange(bytes, bytes * box_.extent(axis));
    }
    block_ = run.site.pool.take(is_dense ? 0 : bytes);
    dense.origin = reinterpret_cast<std::uintptr_t>(block_.get());
    lines_ = block_ ? dense.shifted(-box_.low) : own_;
    if (block_ && is_read) copy(run.site, lines_, own_, box_, size_);
  }

  char* data() const { return lines_.at(box_.low); }
  void write_back() const {
    if (block_) copy(run_.site, own_, lines_, box_, size_);
  }

 private:
  const RoutineRun& run_;
  Box box_;
  int size_;
  Strided own_, lines_;
  Block block_;
};

class SampleSort {
 public:
  explicit SampleSort(const RoutineRun& run)
      : run_(run),
        site_(run.site),
        local_(run),
        work_(run.routine().work),
        length_(run.box().volume()),
        key_size_(run.size_of(0)),
        value_size_(run.operands() > 2 ? run.size_of(1) : 0) {}

  void sort(const char* keys, const char* values, char* result) const {
    Part own = part(length_);
    local_.sort_by_key(keys, values, 1, length_, own.keys.get(), own.values.get());
    const std::vector<Int> to_each = counts_to_send(run_, own.keys.get()),
                           from_each = all_to_all(site_, to_each);
    const Int length = Runs::packed(nullptr, from_each).end();
    const Part taken = part(length);
    exchange(site_, Runs::packed(own.keys.get(), to_each),
             Runs::packed(taken.keys.get(), from_each), key_size_);
    if (value_size_ > 0)
      exchange(site_, Runs::packed(own.values.get(), to_each),
               Runs::packed(taken.values.get(), from_each), value_size_);

    own = part(0);
    const Block sorted = site_.pool.take(length * (value_size_ > 0 ? value_size_ : key_size_));
    local_.sort_by_key(taken.keys.get(), taken.values.get(), 1, length,
                       value_size_ > 0 ? nullptr : sorted.get(), sorted.get());
    even_out(sorted.get(), length, result);
  }

 private:
  struct Part {
    Block keys, values;
  };
  Part part(Int length) const {
    return {site_.pool.take(length * key_size_), site_.pool.take(length * value_size_)};
  }

  void even_out(char* sorted, Int length, char* result) const {
    const Runs held = Runs::packed(nullptr, all_gather(site_, length));
    const auto run_of = [&](int worker) {
      return Box{{held.starts[worker]}, {held.starts[worker] + held.counts[worker]}};
    };
    Runs out{sorted}, in{result};
    for (int peer = 0; peer < site_.workers; ++peer) {
      out.add(out.end(), intersection(run_of(site_.worker), work_.box_of(peer)).volume());
      in.add(in.end(), intersection(run_of(peer), run_.box()).volume());
    }
    exchange(site_, out, in, value_size_ > 0 ? value_size_ : key_size_);
  }

  const RoutineRun& run_;
  Site& site_;
  LocalSort local_;
  const Layout& work_;
  Int length_;
  int key_size_, value_size_;
};

}  // namespace

void sort(const RoutineRun& run) {
  const int axis = run.routine().axis();
  const Packed keys(run, 0, true), result(run, run.operands() - 1, false);
  std::optional<Packed> values;
  if (run.operands() > 2) values.emplace(run, 1, true);

  const LocalSort local(run);
  const Int length = run.box().extent(axis), count = run.box().volume(),
            lines = count / std::max<Int>(length, 1);
  if (run.routine().work.grid[axis] > 1) {
    SampleSort(run).sort(keys.data(), values ? values->data() : nullptr, result.data());
  } else if (!values) {
    const bool gives_order = run.routine().gives_order;
    local.sort(keys.data(), lines, length, gives_order ? nullptr : result.data(),
               gives_order ? reinterpret_cast<Int*>(result.data()) : nullptr);
  } else {
    local.sort_by_key(keys.data(), values->data(), lines, length, nullptr, result.data());
  }
  result.write_back();
}

}  // namespace gridloomd
