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

// Whether it is a Near with so wide a margin that a GPU reads it faster through the caches, in
// packs, than as a chain of one launch.
inline bool reaches_deep(const Parameter& parameter) {
  return parameter.role == abi::Role::near && parameter.axes == 3 && parameter.radius[0] > 2 &&
         !parameter.type.is_record() && traits(parameter.type.scalar).kind == 'f';
}

}  // namespace gridloomd
