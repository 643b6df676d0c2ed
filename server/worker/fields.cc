#include "server/worker/fields.h"

namespace gridloomd {

Fields::Fields(const Pass& pass, const Form& form, Site& site, Holdings& holdings)
    : pass_(pass), form_(form), site_(site), holdings_(holdings), fields_(pass.bindings.size()) {
  for (const auto* halos : {&pass.halos, &pass.halos_ahead}) {
    for (const Halo& halo : *halos) {
      const Layout& layout = holdings.shard(halo.buffer).layout();
      halos_.emplace_back(halo, Route(Need::halo(halo.buffer, layout, halo.margin), layout,
                                      Direction::gather, site));
    }
  }
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Binding& binding = pass.bindings[i];
    if (binding.access != Access::staged) continue;
    const Layout& layout = holdings.shard(binding.view.buffer).layout();
    fields_[i].gather.emplace(pass.need_of(binding), layout, Direction::gather, site);
    if (form.fields[i].stores)
      fields_[i].scatter.emplace(pass.need_of(binding), layout, Direction::scatter, site);
  }
}

void Fields::begin(abi::Word* words) {
  const bool at_once = !pass_.overlaps && halos_.size() == 1 && pass_.halos_ahead.empty();
  for (const auto& [halo, route] : halos_) holdings_.refresh_halo(halo, route, at_once);
  if (!pass_.overlaps) await_halos();
  for (int i = 0; i < std::ssize(fields_); ++i) {
    if (pass_.sweeps(form_, i)) locate(i);
    const FieldForm& form = form_.fields[i];
    if (!form.has_ghosts) continue;
    const Binding& binding = pass_.bindings[i];
    holdings_.listings[binding.listing].refresh(site_, part_of(form.list), part_of(i),
                                                *binding.parts,
                                                words + form.first_constant() + Int{3} * form.axes);
  }
}

Listing::Part Fields::part_of(int index) const {
  const Binding& binding = pass_.bindings[index];
  return {holdings_.shard(binding.view.buffer), binding.view,
          pass_.need_of(binding).box_of(site_.worker), fields_[index].read};
}

void Fields::await_halos() {
  for (const Halo& halo : pass_.halos) holdings_.await_halo(halo.buffer);
}

void Fields::locate(int index) {
  const Binding& binding = pass_.bindings[index];
  Field& field = fields_[index];
  const Shard& shard = holdings_.shard(binding.view.buffer);
  if (binding.access != Access::staged) {
    field.read = field.write = shard.elements().viewed(binding.view);
    if (binding.access == Access::direct) return;
    const std::vector<Box> kept = difference(shard.owned(), binding.view.image(binding.reach));
    field.flipped = copy_shard(site_, shard, shard.room(), kept);
    field.write = field.flipped->elements().viewed(binding.view);
    return;
  }

  const Box& box = field.gather->box();
  Window& window =
      binding.window == WindowId::none
          ? field.window.emplace(site_.pool, box, binding.view, shard.element_size())
          : holdings_.windows
                .try_emplace(binding.window, site_.pool, box, binding.view, shard.element_size())
                .first->second;
  if (form_.fills_window(form_.fields[index])) {
    field.gather->move(site_, shard, window.elements, shard.changed_since(window.version));
    window.version = shard.version();
  }
  field.read = field.write = window.elements;
}

void Fields::end() {
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    Field& field = fields_[i];
    const Binding& binding = pass_.bindings[i];
    const FieldForm& form = form_.fields[i];
    if ((form.stores || form.kind == FieldKind::reduction) && binding.access != Access::none) {
      Shard& shard = holdings_.shard(binding.view.buffer);
      const Box written = binding.view.image(binding.reach);
      if (field.flipped) shard.adopt(std::move(*field.flipped));
      if (field.scatter) field.scatter->move(site_, shard, field.write, written);
      shard.note_write(written);
    }
    field.flipped.reset();
    field.window.reset();
  }
}

}  // namespace gridloomd
