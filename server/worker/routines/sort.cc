// Sorts lines, which each worker holds whole, or one line that spans workers.
//
// For that, each sorts its part and shows evenly spaced samples of it. Every worker sorts all the
// samples, and so picks the same splitters. Equal keys count in the order of their workers and
// places, which keeps the sort stable, and balanced when all keys are equal. Workers then exchange
// what lies between splitters, sort again, and pass the few surplus elements on.
#include "server/worker/collectives.h"
#include "server/worker/routines/local_sort.h"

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
    const std::vector<Int> to_each = cut(own.keys.get()), from_each = all_to_all(site_, to_each);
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

  Int length_of(int worker) const { return work_.box_of(worker).volume(); }
  Int gap() const { return ceil_div(work_.shape[0], run_.routine().samples); }

  // Workers start at different places, so that like parts give different samples.
  std::vector<Int> sample_places(int worker) const {
    std::vector<Int> places;
    for (Int at = gap() * worker / site_.workers; at < length_of(worker); at += gap())
      places.push_back(at);
    return places;
  }

  // How many of its sorted keys this worker gives to each.
  std::vector<Int> cut(const char* sorted) const {
    const Int slot = ceil_div(work_.largest_box().volume(), gap());
    std::vector<std::pair<int, Int>> origins;
    std::vector<Int> in_slots;
    for (int worker = 0; worker < site_.workers; ++worker) {
      for (Int i = 0; const Int place : sample_places(worker)) {
        origins.emplace_back(worker, place);
        in_slots.push_back(worker * slot + i++);
      }
    }
    const auto picked = [&](const char* from, const std::vector<Int>& places, char* to) {
      gather_rows(site_, to, {reinterpret_cast<std::uintptr_t>(from), {key_size_}}, Box::of({1}),
                  key_size_, uploaded(site_, places).get(), std::ssize(places));
    };
    const Int count = std::ssize(origins);
    const Block slots = site_.pool.take(slot * site_.workers * key_size_),
                samples = site_.pool.take(count * key_size_);
    picked(sorted, sample_places(site_.worker), slots.get() + site_.worker * slot * key_size_);
    site_.transport.all_gather(slots.get(), slot * key_size_);
    picked(slots.get(), in_slots, samples.get());
    const Block order = site_.pool.take(count * Int{sizeof(Int)});
    local_.sort(samples.get(), 1, count, nullptr, reinterpret_cast<Int*>(order.get()));
    const std::vector<Int> ranked = downloaded(site_, order.get(), count);

    std::vector<Int> splitters;
    for (Int worker = 1; worker < work_.cells(); ++worker)
      splitters.push_back(std::clamp<Int>(
          ranked[std::min(work_.start_of(0, worker) / gap(), count - 1)], 0, count - 1));
    picked(samples.get(), splitters, slots.get());
    const Block found = site_.pool.take(2 * std::ssize(splitters) * Int{sizeof(Int)});
    run_.launcher().run(abi::search_phase,
                        abi::Search{sorted, length_, slots.get(), std::ssize(splitters),
                                    reinterpret_cast<abi::Int*>(found.get())},
                        std::ssize(splitters));
    const std::vector<Int> bounds = downloaded(site_, found.get(), 2 * std::ssize(splitters));

    // A comparator that fails, or that is no order, must still give every element one place.
    std::vector<Int> counts(site_.workers);
    Int start = 0;
    for (std::size_t i = 0; i < splitters.size(); ++i) {
      const auto [owner, place] = origins[splitters[i]];
      counts[i] =
          std::clamp(owner == site_.worker ? place : bounds[2 * i + (site_.worker < owner ? 1 : 0)],
                     start, length_) -
          start;
      start += counts[i];
    }
    counts[splitters.size()] = length_ - start;
    return counts;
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
