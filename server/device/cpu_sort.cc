#include "server/device/cpu_sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <span>

#include "server/core/vocabulary.h"

namespace gridloomd {
namespace {

constexpr Int least_shared_elements = 1 << 16, samples_per_thread = 64;

constexpr std::size_t most_inserted = 16;  // for fewer, the library's start takes the longest

template <class Item>
void sort_run(std::span<Item> items) {
  if (items.size() <= most_inserted) return std::sort(items.begin(), items.end());
  thread_local const hwy::Sorter sorter;
  sorter(items.data(), items.size(), hwy::SortAscending());
}

// Each thread sorts a part, and then takes one range of values from all parts and sorts that.
template <class Item>
void sort_together(std::span<Item> items, std::span<Item> sorted, ThreadTeam& team) {
  const int threads = team.size();
  const auto part = [&](int i) {
    const Int first = abi::part_start(std::ssize(items), threads, i);
    return items.subspan(first, abi::part_start(std::ssize(items), threads, i + 1) - first);
  };
  team.run(threads, [&](int i) { sort_run(part(i)); });
  std::vector<Item> samples(threads * samples_per_thread);
  for (std::size_t i = 0; i < samples.size(); ++i)
    samples[i] = items[items.size() / samples.size() * i];
  sort_run(std::span(samples));

  team.run(threads, [&](int thread) {
    const auto cut = [&](std::span<Item> run, int i) {
      return i == 0 ? run.begin()
             : i == threads
                 ? run.end()
                 : std::lower_bound(run.begin(), run.end(), samples[i * samples_per_thread]);
    };
    auto first = sorted.begin();
    for (int i = 0; i < threads; ++i) first += cut(part(i), thread) - part(i).begin();
    auto end = first;
    for (int i = 0; i < threads; ++i)
      end = std::copy(cut(part(i), thread), cut(part(i), thread + 1), end);
    sort_run(std::span(first, end));
  });
}

// Sorts the items that encode(i, place in its line) makes, in `room` if there is any, and hands
// them to decode(start of the line, place, item).
template <class Item>
void sort_items(const SortJob& job, const TakeScratch& scratch, ThreadTeam& team,
                const auto& encode, const auto& decode, char* room = nullptr) {
  const Int count = job.lines * job.length;
  const auto take = [&](Int items) {
    return std::span(reinterpret_cast<Item*>(scratch(items * Int{sizeof(Item)})), items);
  };
  const int threads = int(std::clamp<Int>(count / least_shared_elements, 1, team.size()));
  const auto share = [&](Int size, const auto& action) {
    team.run(threads, [&](int i) {
      action(abi::part_start(size, threads, i), abi::part_start(size, threads, i + 1));
    });
  };
  const std::span<Item> items =
      room ? std::span(reinterpret_cast<Item*>(room), count) : take(count);
  const auto fill = [&](Int line, Int begin, Int end) {
    for (Int i = begin, first = line * job.length; i < end; ++i)
      items[first + i] = encode(first + i, i);
  };
  const auto drain = [&](std::span<Item> from, Int line, Int begin, Int end) {
    for (Int i = begin, first = line * job.length; i < end; ++i) decode(first, i, from[i]);
  };

  // Sorting twice pays only with several threads.
  if (team.size() < 3 || job.lines >= threads || job.length < least_shared_elements * team.size()) {
    return share(job.lines, [&](Int begin, Int end) {
      for (Int line = begin; line < end; ++line) {
        fill(line, 0, job.length);
        sort_run(items.subspan(line * job.length, job.length));
        drain(items.subspan(line * job.length), line, 0, job.length);
      }
    });
  }
  const std::span<Item> sorted = take(job.length);
  for (Int line = 0; line < job.lines; ++line) {
    share(job.length, [&](Int begin, Int end) { fill(line, begin, end); });
    sort_together(items.subspan(line * job.length, job.length), sorted, team);
    share(job.length, [&](Int begin, Int end) { drain(sorted, line, begin, end); });
  }
}

// The sort has put -0 and +0 apart. They are equal, so they go back into their first order.
template <class Bits, class Key>
void restore_zeros(const SortJob& job, SortKeys<Bits, Key> rule) {
  for (Int line = 0; line < job.lines; ++line) {
    const Bits* const values = reinterpret_cast<const Bits*>(job.values) + line * job.length;
    Bits* const sorted = reinterpret_cast<Bits*>(job.sorted) + line * job.length;
    const auto [first, end] =
        std::equal_range(sorted, sorted + job.length, Bits{0},
                         [&](Bits a, Bits b) { return rule.key(a, true) < rule.key(b, true); });
    if (first != end && *first != end[-1])
      std::copy_if(values, values + job.length, first,
                   [&](Bits bits) { return Bits(bits & ~rule.sign) == 0; });
  }
}

template <class Bits, class Key>
void sort(const SortJob& job, SortKeys<Bits, Key> rule, const TakeScratch& scratch,
          ThreadTeam& team) {
  const auto* const values = reinterpret_cast<const Bits*>(job.values);
  auto* const sorted = reinterpret_cast<Bits*>(job.sorted);
  if (job.order == nullptr) {
    sort_items<Key>(
        job, scratch, team, [=](Int i, Int) { return rule.key(values[i], false); },
        [=](Int first, Int i, Key key) { sorted[first + i] = rule.bits(key); },
        sizeof(Bits) == sizeof(Key) ? job.sorted : nullptr);
    if (rule.is_float) restore_zeros(job, rule);
    return;
  }

  // An element's place follows its key, which makes the sort stable.
  const auto put = [=, order = job.order](Int first, Int i, Int place) {
    order[first + i] = place;
    if (sorted) sorted[first + i] = rule.canonical(values[first + place]);
  };
  if (sizeof(Key) == 4 && job.length >> 32 == 0) {
    sort_items<Int>(
        job, scratch, team,
        [=](Int i, Int place) { return Int{rule.key(values[i], true)} << 32 | place; },
        [=](Int first, Int i, Int item) { put(first, i, item & 0xffffffff); },
        reinterpret_cast<char*>(job.order));
  } else {
    sort_items<hwy::uint128_t>(
        job, scratch, team,
        [=](Int i, Int place) {
          return hwy::uint128_t{std::uint64_t(place),
                                std::uint64_t(Int{rule.key(values[i], true)}) ^ 1ULL << 63};
        },
        [=](Int first, Int i, hwy::uint128_t item) { put(first, i, Int(item.lo)); });
  }
}

}  // namespace

void vector_sort(const SortJob& job, const TakeScratch& scratch, ThreadTeam& team) {
  with_sort_keys(job, [&](auto rule) { sort(job, rule, scratch, team); });
}

}  // namespace gridloomd
