#include "server/worker/listing.h"

#include <algorithm>

namespace gridloomd {
namespace {

std::vector<Int> entries_of(Site& site, const Listing::Part& list) {
  const int size = list.shard.element_size();
  const Window dense(site.pool, list.box, list.view, size);
  copy(site, dense.elements, list.elements, list.box, size);
  if (size == sizeof(Int)) return downloaded(site, dense.block.get(), list.box.volume());
  std::vector<std::int32_t> narrow(list.box.volume());
  if (dense.block)
    site.device.transfer(reinterpret_cast<char*>(narrow.data()), dense.block.get(),
                         std::ssize(narrow) * size);
  return {narrow.begin(), narrow.end()};
}

}  // namespace

void Listing::refresh(Site& site, const Part& list, const Part& array, const Layout& slabs,
                      abi::Word* words) {
  if (std::exchange(list_version_, list.shard.version()) != list.shard.version()) {
    inspect(site, list, slabs);
    array_version_ = {};
  }
  const bool is_other = std::exchange(array_view_, array.view) != array.view;
  if (std::exchange(array_version_, array.shard.version()) != array.shard.version() || is_other)
    fetch(site, array);

  const Strided slots = Window::dense(slots_.get(), list.box, list.view, sizeof(Int));
  const Box own = slabs.box_of(site.worker);
  words[abi::slots_word] = slots.origin;
  words[abi::ghosts_word] = reinterpret_cast<abi::Word>(ghosts_.get());
  words[abi::own_low_word] = own.low[0];
  words[abi::own_high_word] = own.high[0];
  std::copy(slots.strides.begin(), slots.strides.end() - 1, words + abi::slot_stride_word);
}

void Listing::inspect(Site& site, const Part& list, const Layout& slabs) {
  slots_.reset();
  wanted_.reset();
  std::vector<Int> entries = entries_of(site, list), ghosts;
  const Box own = slabs.box_of(site.worker);
  const auto is_ghost = [&](Int at) {
    return at >= 0 && at < slabs.shape[0] && (at < own.low[0] || at >= own.high[0]);
  };
  std::copy_if(entries.begin(), entries.end(), std::back_inserter(ghosts), is_ghost);
  std::ranges::sort(ghosts);
  ghosts.erase(std::unique(ghosts.begin(), ghosts.end()), ghosts.end());
  const auto place_of = [&](Int at) {
    return std::lower_bound(ghosts.begin(), ghosts.end(), at) - ghosts.begin();
  };
  for (Int& entry : entries) entry = is_ghost(entry) ? place_of(entry) : 0;
  slots_ = uploaded(site, entries);

  std::vector<Int> counts(site.workers);
  for (int peer = 0; peer < slabs.cells(); ++peer)
    counts[peer] = place_of(slabs.start_of(0, peer + 1)) - place_of(slabs.start_of(0, peer));
  const Block asked = uploaded(site, ghosts);
  ghost_runs_ = Runs::packed(asked.get(), counts);
  wanted_runs_ = Runs::packed(nullptr, all_to_all(site, counts));
  wanted_ = site.pool.take(wanted_runs_.end() * Int{sizeof(Int)});
  wanted_runs_.data = wanted_.get();
  exchange(site, ghost_runs_, wanted_runs_, sizeof(Int));
}

void Listing::fetch(Site& site, const Part& array) {
  Box row = array.view.box();
  row.high[0] = 1;
  const int size = array.shard.element_size();
  const Int row_bytes = row.volume() * size;
  ghosts_.reset();
  ghosts_ = site.pool.take(ghost_runs_.end() * row_bytes);
  const Block packed = site.pool.take(wanted_runs_.end() * row_bytes);
  gather_rows(site, packed.get(), array.elements, row, size, wanted_.get(), wanted_runs_.end());
  wanted_runs_.data = packed.get();
  ghost_runs_.data = ghosts_.get();
  exchange(site, wanted_runs_, ghost_runs_, row_bytes);
}

}  // namespace gridloomd
