#include "server/worker/totals.h"

namespace gridloomd {

Totals::Totals(const Pass& pass, const LoadedModule& loaded, Site& site, Holdings& holdings,
               Arguments& arguments)
    : module_(*loaded.module),
      site_(site),
      arguments_(arguments),
      size_(loaded.form.partial_size),
      is_local_(pass.split.layout.replicated),
      partials_(site.pool.take(size_ * module_.max_partials())),
      of_workers_(site.pool.take(size_ * site.workers)) {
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
  char* const own = of_workers_.get() + size_ * site_.worker;
  header.partials = partials_.get();
  header.earlier = std::exchange(has_visited_, true) ? own : nullptr;
  header.merged = is_last && is_local_ ? nullptr : own;
  if (const int count = module_.run(arguments_); count > 0) fold(partials_.get(), count);
}

void Totals::finish() {
  abi::Header& header = arguments_.header();
  header.earlier = nullptr;
  header.merged = is_local_ ? nullptr : of_workers_.get() + size_ * site_.worker;
  if (!has_visited_) fold(nullptr, 0);
  if (is_local_) return;

  // Every worker merges the same partial results in the same order.
  site_.transport.all_gather(of_workers_.get(), size_);
  header.merged = nullptr;
  fold(of_workers_.get(), site_.workers);
}

void Totals::fold(char* partials, int count) {
  arguments_.header().partials = partials;
  arguments_.header().partial_count = count;
  module_.fold(arguments_);
}

}  // namespace gridloomd
