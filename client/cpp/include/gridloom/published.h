// Arrays that outlive their client, and the service.
#pragma once

#include <gridloom/array.h>

namespace gridloom {

// When it returns, the values are on disk, in place of any that had this name.
void publish(const std::string& name, const Array& x);
// A published array's values. Writing to them changes nothing that is published.
Array attach(const std::string& name, const Placement& placement = {});
void unpublish(const std::string& name);

struct Published {
  std::string name, dtype;
  std::vector<std::int64_t> shape;
  std::int64_t bytes;
};
// In the order of their names.
std::vector<Published> published();

}  // namespace gridloom
