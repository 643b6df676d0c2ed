#include "server/worker/totals.h"

namespace gridloomd {

Totals::Totals(const Pass& pass, const LoadedModule& loaded, Site& site, Holdings& holdings,
               Arguments& arguments)
    : module_(*loaded.module),
      arguments_(arguments),
      is_local_(pass.split.layout.replicated),
      partials_(site.pool.take(Int{loaded.form.partial_size} * module_.max_partials())),
      merger_(site, loaded.form.partial_size) {
  for (std::size_t i = 0; i < pass.bindings.size(); ++i) {
    const FieldForm& field = loaded.form.fields[i];
    if (field.kind != FieldKind::reduction) continue;
    const View& view = pass.bindings[i].view;
    const Shard& shard = holdings.shard(view.buffer);
    arguments.words()[field.word + abi::write_word] =
        shard.owned().contains(view.image(view.box())) ? shard.elements().viewed(view).origin : 0;
  }
}

void Totals::visit(bool is_last) {
  abi::Header& header = arguments_.header();
  char* const own = merger_.own();
  header.partials = partials_.get();
  header.earlier = std::exchange(has_visited_, true) ? own : nullptr;
  header.merged = is_last && is_local_ ? nullptr : own;
  if (const int count = module_.run(arguments_); count > 0) fold(partials_.get(), count);
}

void Totals::finish() {
  abi::Header& header = arguments_.header();
  header.earlier = nullptr;
  header.merged = is_local_ ? nullptr : merger_.own();
  if (!has_visited_) fold(nullptr, 0);
  if (is_local_) return;

  // Every worker merges the same partial results in the same order.
  merger_.merge([&](char* partials, int count, char* merged) {
    header.merged = merged;
    fold(partials, count);
  });
}

void Totals::fold(char* partials, int count) {
  arguments_.header().partials = partials;
  arguments_.header().partial_count = count;
  module_.fold(arguments_);
}

}  // namespace gridloomd
