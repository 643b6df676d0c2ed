#include "server/device/cpu_turning.h"

#include <array>
#include <cstring>
#include <vector>

#include "server/device/strided.h"

namespace gridloomd {
namespace {

struct Turn {
  char* to;
  const char* from;
  Int to_pitch, from_pitch;
};

// A square of one vector's width. Each round interleaves the upper rows with the lower ones.
template <class Unit, int... Lane>
void turn_square(Turn turn, std::integer_sequence<int, Lane...>) {
  constexpr int side = sizeof...(Lane);
  using Vector [[gnu::vector_size(side * sizeof(Unit))]] = Unit;
  Vector rows[side], mixed[side];
  (std::memcpy(rows + Lane, turn.from + Lane * turn.from_pitch, sizeof(Vector)), ...);
#pragma GCC unroll 4
  for (int done = 1; done < side; done *= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < side / 2; ++i) {
      const Vector upper = rows[i], lower = rows[i + side / 2];
      mixed[2 * i] = __builtin_shufflevector(upper, lower, (Lane / 2 + Lane % 2 * side)...);
      mixed[2 * i + 1] =
          __builtin_shufflevector(upper, lower, ((Lane + side) / 2 + Lane % 2 * side)...);
    }
    ((rows[Lane] = mixed[Lane]), ...);
  }
  (std::memcpy(turn.to + Lane * turn.to_pitch, rows + Lane, sizeof(Vector)), ...);
}

template <class Unit>
void turn_tile(Turn turn, Int from_step, Int rows, Int columns) {
  constexpr int size = sizeof(Unit), side = 16 / size;
  const auto at = [&](Int row, Int column) {
    return Turn{turn.to + row * turn.to_pitch + column * size,
                turn.from + column * turn.from_pitch + row * from_step, turn.to_pitch,
                turn.from_pitch};
  };
  const auto one_by_one = [&](Int first_row, Int first_column) {
    for (Int column = first_column; column < columns; ++column) {
      for (Int row = first_row; row < rows; ++row)
        std::memcpy(at(row, column).to, at(row, column).from, size);
    }
  };
  if (side == 1 || from_step != size) return one_by_one(0, 0);
  if constexpr (side > 1) {
    for (Int column = 0; column + side <= columns; column += side) {
      for (Int row = 0; row + side <= rows; row += side)
        turn_square<Unit>(at(row, column), std::make_integer_sequence<int, side>{});
    }
    one_by_one(rows / side * side, 0);
    one_by_one(0, columns / side * side);
  }
}

// `to` is contiguous along `across`. It has a single row if `from` repeats one.
void turn_box(const Strided& to, const Strided& from, Box box, int down, int across, int size) {
  const auto turn = size == 1   ? turn_tile<std::uint8_t>
                    : size == 2 ? turn_tile<std::uint16_t>
                    : size == 4 ? turn_tile<std::uint32_t>
                    : size == 8 ? turn_tile<std::uint64_t>
                                : turn_tile<std::array<char, 16>>;
  const Int rows = from.strides[down] == 0 ? 1 : box.extent(down);
  const int direction = from.strides[down] < 0 ? -1 : 1;
  if (direction < 0) box.low[down] = box.high[down] - 1;
  turn({to.at(box.low), from.at(box.low), direction * to.strides[down], from.strides[across]},
       direction * from.strides[down], rows, box.extent(across));
}

// An odd number of cache lines, or the rows' places would collide in the cache.
Int pitch_of(const Form& form, const FieldForm& field) {
  return round_up((most_turned_columns + 2 * field.turned.value()[form.inner()]) * field.size,
                  128) +
         64;
}

Int bytes_of(const Form& form, const FieldForm& field) {
  return field.turned ? (most_turned_rows + 2 * (*field.turned)[form.march]) * pitch_of(form, field)
                      : 0;
}

// What the points of `tile` read of a field.
Box reach_of(const Form& form, const FieldForm& field, Arguments& tile) {
  Box box = tile.box(form.order.size());
  for (const int axis : {form.march, form.inner()}) {
    const Int margin = field.turned.value()[axis];
    box.low[axis] -= margin;
    box.high[axis] += margin;
    if (margin == 0 || field.edges[axis] == abi::Edge::open) continue;
    box.low[axis] = std::max<Int>(box.low[axis], 0);
    box.high[axis] = std::min<Int>(box.high[axis], tile.header().extent[axis]);
  }
  return box;
}

}  // namespace

void turn_fields(const Form& form, Arguments& given, Arguments& tile) {
  thread_local std::vector<char> copies;
  Int bytes = 0;
  for (const FieldForm& field : form.fields) bytes += bytes_of(form, field);
  copies.resize(std::max(bytes, std::ssize(copies)));

  auto place = reinterpret_cast<std::uintptr_t>(copies.data());
  for (const FieldForm& field : form.fields) {
    if (!field.turned) continue;
    const Box box = reach_of(form, field, tile);
    const abi::Word* const words = given.words() + field.word;
    const Strided array{words[abi::read_word], Dims::copied(words + abi::stride_word, box.axes())};
    Strided copy{std::exchange(place, place + bytes_of(form, field)), Dims::filled(box.axes(), 0)};
    copy.strides[form.march] = array.strides[form.march] == 0 ? 0 : pitch_of(form, field);
    copy.strides[form.inner()] = field.size;
    copy = copy.shifted(-box.low);
    turn_box(copy, array, box, form.march, form.inner(), field.size);
    copy.bind(tile.words() + field.word, abi::read_word);
  }
}

}  // namespace gridloomd
