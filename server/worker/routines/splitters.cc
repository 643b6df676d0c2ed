#include "server/worker/routines/splitters.h"

#include <algorithm>

#include "server/worker/collectives.h"

namespace gridloomd {
namespace {

// A comparator that fails, or that is no order, might never bring them near.
constexpr int most_rounds = 32;

// How many elements come before a place in the line: of all workers, and of this one.
struct Mark {
  Int rank, own;
};

struct Cut {
  Int wanted;  // its rank
  Mark below, above;

  const Mark& nearest() const { return wanted - below.rank <= above.rank - wanted ? below : above; }
};

class Search {
 public:
  Search(const RoutineRun& run, const char* sorted)
      : run_(run),
        site_(run.site),
        work_(run.routine().work),
        sorted_(sorted),
        length_(run.box().volume()),
        each_(run.routine().samples / work_.cells()),
        slack_(2 * ceil_div(work_.shape[0], run.routine().samples)),
        key_size_(run.size_of(0)) {
    for (int worker = 1; worker < work_.cells(); ++worker)
      cuts_.push_back({work_.start_of(0, worker), {0, 0}, {work_.shape[0], length_}});
    for (int worker = 0; worker < work_.cells(); ++worker) {
      if (!work_.box_of(worker).empty()) holders_.push_back(worker);
    }
  }

  std::vector<Int> counts() && {
    const auto is_open = [this](const Cut& cut) { return this->is_open(cut); };
    for (int round = 0; round < most_rounds && std::ranges::any_of(cuts_, is_open); ++round)
      narrow(marks_of(samples()));
    // Whatever the comparator has done, every element gets one place.
    std::vector<Int> counts(site_.workers);
    Int start = 0;
    for (std::size_t i = 0; i < cuts_.size(); ++i)
      start += counts[i] = std::clamp(cuts_[i].nearest().own, start, length_) - start;
    counts[cuts_.size()] = length_ - start;
    return counts;
  }

 private:
  // All workers agree on this.
  bool is_open(const Cut& cut) const { return std::abs(cut.nearest().rank - cut.wanted) > slack_; }

  // Places that are evenly spaced among this worker's elements near open cuts. Workers start at
  // different ones, so that like parts give different samples.
  std::vector<Int> samples() const {
    Runs candidates;
    Int count = 0;
    for (const Cut& cut : cuts_) {
      const Int start = std::max(cut.below.own, candidates.end());
      if (!is_open(cut) || cut.above.own <= start) continue;
      candidates.add(start, cut.above.own - start);
      count += candidates.counts.back();
    }
    std::vector<Int> places(each_);
    const Int offset = count / work_.cells() * site_.worker + count / work_.cells() / 2;
    for (Int i = 0, run = 0, passed = 0; i < each_ && count > 0; ++i) {
      const Int at = (i * count + offset) / each_;
      while (at >= passed + candidates.counts[run]) passed += candidates.counts[run++];
      places[i] = candidates.starts[run] + at - passed;
    }
    return places;
  }

  // Collective. Of all workers' samples, by rank.
  std::vector<Mark> marks_of(const std::vector<Int>& places) const {
    const Int slot = each_ * key_size_, count = each_ * std::ssize(holders_);
    const Block slots = site_.pool.take(slot * site_.workers),
                keys = site_.pool.take(count * key_size_),
                found = site_.pool.take(2 * count * Int{sizeof(Int)});
    if (length_ > 0) pick(sorted_, places, key_size_, slots.get() + slot * site_.worker);
    site_.transport.all_gather(slots.get(), slot);
    pick(slots.get(), holders_, slot, keys.get());
    run_.launcher().run(
        abi::search_phase,
        abi::Search{sorted_, length_, keys.get(), count, reinterpret_cast<abi::Int*>(found.get())},
        count);
    const std::vector<Int> bounds = downloaded(site_, found.get(), 2 * count);

    std::vector<Int> own(count);
    for (Int i = 0; i < count; ++i) {
      const Int holder = holders_[i / each_];
      own[i] = holder == site_.worker
                   ? places[i % each_]
                   : std::clamp<Int>(bounds[2 * i + (site_.worker < holder ? 1 : 0)], 0, length_);
    }
    const std::vector<Int> ranks = sum_of_all(site_, own);
    std::vector<Mark> marks(count);
    for (Int i = 0; i < count; ++i) marks[i] = {ranks[i], own[i]};
    std::ranges::stable_sort(marks, [](Mark a, Mark b) { return a.rank < b.rank; });
    return marks;
  }

  void pick(const char* from, const std::vector<Int>& places, Int bytes, char* to) const {
    gather_rows(site_, to, {reinterpret_cast<std::uintptr_t>(from), {bytes, key_size_}},
                Box::of({1, bytes / key_size_}), key_size_, uploaded(site_, places).get(),
                std::ssize(places));
  }

  void narrow(const std::vector<Mark>& marks) {
    for (Cut& cut : cuts_) {
      const auto above = std::partition_point(marks.begin(), marks.end(),
                                              [&](Mark mark) { return mark.rank <= cut.wanted; });
      if (above != marks.end() && above->rank < cut.above.rank) cut.above = *above;
      if (above != marks.begin() && above[-1].rank > cut.below.rank) cut.below = above[-1];
    }
  }

  const RoutineRun& run_;
  Site& site_;
  const Layout& work_;
  const char* sorted_;
  Int length_, each_, slack_;
  int key_size_;
  std::vector<Cut> cuts_;
  std::vector<Int> holders_;  // the workers that have elements
};

}  // namespace

std::vector<Int> counts_to_send(const RoutineRun& run, const char* sorted) {
  return Search(run, sorted).counts();
}

}  // namespace gridloomd
