#pragma once

#include "server/plan/form.h"

namespace gridloomd {

// Whether a sweep's two innermost loops go by tiles, because its arrays are contiguous along
// either.
inline bool is_tiled(const Form& form) {
  return !form.chain && form.march != form.inner() &&
         std::any_of(form.fields.begin(), form.fields.end(), [](const FieldForm& field) {
           return field.stride == abi::Stride::other && field.kind != FieldKind::whole &&
                  field.kind != FieldKind::row;
         });
}

}  // namespace gridloomd
