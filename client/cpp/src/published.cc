#include <gridloom/published.h>

#include "encode.h"
#include "session.h"
#include "text.h"

namespace gridloom {
namespace {

using detail::Session;

std::string checked(const std::string& name) {
  detail::require_utf8(name, "a published name");
  return name;
}

}  // namespace

void publish(const std::string& name, const Array& x) {
  v1::Step step;
  step.mutable_publish()->set_name(checked(name));
  step.mutable_publish()->set_array(x.handle().name);
  x.handle().session->ask(std::move(step));
}

Array attach(const std::string& name, const Placement& placement) {
  const auto handle = std::make_shared<detail::Handle>(*Session::current());
  v1::Step step;
  step.mutable_attach()->set_name(checked(name));
  step.mutable_attach()->set_array(handle->name);
  detail::encode(placement, *step.mutable_attach()->mutable_placement());
  return described(handle, handle->session->ask(std::move(step)));
}

void unpublish(const std::string& name) {
  v1::Step step;
  step.set_unpublish(checked(name));
  Session::current()->ask(std::move(step));
}

std::vector<Published> published() {
  v1::Step step;
  step.mutable_list();
  const v1::Catalogue catalogue = Session::current()->reply_to(std::move(step)).catalogue();
  std::vector<Published> found;
  for (const auto& entry : catalogue.arrays()) {
    found.push_back(
        {entry.name(), entry.dtype(), {entry.shape().begin(), entry.shape().end()}, entry.bytes()});
  }
  return found;
}

}  // namespace gridloom
