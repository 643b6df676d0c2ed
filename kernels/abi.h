// The plain data that passes between the daemon and compiled kernels.
// Both sides include this file, so it includes nothing.
#pragma once

namespace gridloom::abi {

using Word = unsigned long long;
using Int = long long;

inline constexpr int max_axes = 6;
inline constexpr int max_parameters = 64;
inline constexpr int max_record_fields = 64;
inline constexpr int max_group_points = 1024;

enum class Scalar : unsigned char {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  complex64,
  complex128,
  record,
};

// ---- What the compiler reports about a kernel ----

enum class Role : int {
  unsupported,
  value,
  update,
  out,
  index,
  near,
  accumulator,
  row,
  constant_row,
  whole,
  scatter,
  random,
  group,
  shared,
  result,  // of a routine, which assigns all of it
};

struct Parameter {
  Role role;
  Scalar scalar;
  int size;
  int axes;  // of Index, Near, Whole, Scatter and Group
  int radius[max_axes];
  int state_size;   // of an accumulator's partial result, or of a Scatter's cell
  bool surveys;     // whether that cell must see all updates before it takes any
  bool is_ordered;  // whether it depends on their order
  int field_count;  // of a record; 0 if it is not made of real numbers alone
  Scalar fields[max_record_fields];
};

// The daemon finds a Signature in the compiler's output by this first word. It is no variable,
// because NVRTC would put that in the output too.
enum : Word { signature_mark = 0x6d1f83c2a94be507 };

struct Signature {
  Word mark;
  int count;  // may exceed max_parameters, which is then refused
  Parameter parameters[max_parameters];
};

// ---- How a pass is compiled ----

// What Near reads beyond the edge of an axis. `open` means that memory holds the right values.
enum class Edge : unsigned char { constant, edge, reflect, symmetric, wrap, open };

// An array's stride along the innermost loop, where the compiler can use it. With `planar`, each
// row is cut into equal parts, one for each field of a record.
enum class Stride : unsigned char { unit, zero, other, reversed, two, planar };

// A probe leaves "gridloom-mark N" in its assembly for each thing that a kernel may do. N is
// marks_per_parameter * parameter, plus one of the following or offset_mark().
inline constexpr int max_probed_radius = 4;
enum : int { diagonal_mark = 24, start_mark, marks_per_parameter };
constexpr int offset_mark(int axis, int offset) {
  return 2 * max_probed_radius * axis + max_probed_radius + (offset < 0 ? offset : offset - 1);
}

// What a point's own element holds before the first call.
enum class Start : unsigned char { none, load, zero };

struct Loops {
  int axes;
  int order[max_axes];  // the range's axes, outermost loop first
  bool stepped;         // whether Header::step may differ from 1
  int march;            // GPU: the axis along which a thread takes several points
  int unroll;           // GPU: how many
  int pack;             // GPU: how many of them lie side by side, if Header::packed
  int block[max_axes];  // the shape of a group
  int group_bytes;      // of its Shared parameters
};

// An array takes these words of a pass's arguments, from its field's first.
inline constexpr int read_word = 0;   // the address of position 0, to read
inline constexpr int write_word = 1;  // and to write
// Then one stride per axis, in bytes, for reading; then as many for writing, or Near's constant.
inline constexpr int stride_word = 2;
inline constexpr int scalar_words = 2;

// Row and Whole have strides for their own axes. Then come their extents, and their footprint's low
// and high ends. With an index array, these follow, from slots_word.
enum : int { slots_word, ghosts_word, own_low_word, own_high_word, slot_stride_word };

struct IndexedShape {
  struct Axis {
    bool bounded;  // by a footprint
    int follows;
    Int scale, divisor;
    Int extent;  // if it is compiled for one, or else 0
  } axes[max_axes];
  bool unit, aligned;  // its last axis is contiguous, and starts 16 bytes
  bool has_ghosts;
};

// A Scatter's cells have one more axis, for copies. After their strides come the array's extents,
// and then the number of copies or, to post updates, the grid of their owners.
enum class ScatterMode : int { ignore, survey, add, post };
// An assignment's order has the point's position above this many bits of its own.
inline constexpr int assignment_bits = 20;

// An axis is cut into `parts` nearly equal ones. Where part `i` starts, and which holds a position.
constexpr Int part_start(Int extent, Int parts, Int i) {
  return i * (extent / parts) + (i < extent % parts ? i : extent % parts);
}
constexpr Int part_at(Int extent, Int parts, Int position) {
  const Int size = extent / parts, longer = extent % parts;
  return position < longer * (size + 1) ? position / (size + 1) : (position - longer) / size;
}

// Each accumulator's state starts at a multiple of this within a partial result.
inline constexpr int state_alignment = 16;
inline constexpr int threads_per_block = 256;

// ---- How a chain is compiled for a GPU: see cuda/stream.h ----

// A chain's range has three axes, some of which may be missing.
enum : int { planes, rows, columns, stream_axes };

struct StreamShape {
  int axes;
  int along[stream_axes];  // the range's axis, or -1
  bool periodic[stream_axes];
  int thread_rows, thread_columns;
  int warps;           // per block
  int unroll;          // ticks per round of the loop
  bool has_calm_loop;  // a second copy of the loop, for tiles far from all edges
  int ahead;           // planes of each input that are on their way from memory
  int first_tick;      // relative to a chunk's first plane
  int last_tick;       // and to its last
  int rim;  // how far a thread loads others' cells from memory; a tile then has no margins
};

struct ValueShape {
  bool is_result;
  int load_word, store_word;  // of its array, or -1
  int lag;                    // its newest plane, behind the tick
  int ages;                   // planes in registers
  int slots;                  // planes in shared memory, for other warps to read rows of
  int shared_offset;
  int rim_below, rim_above;  // rows that they read
  bool filled[stream_axes];  // beyond which edges it holds a constant
  int fill_word;
};

enum class UseKind : int {
  constant,
  index,
  broadcast,
  point,
  window,
  update,
  out,
  accumulate,
  random
};

struct UseShape {
  UseKind kind;
  int word;    // of a constant or a broadcast array; an accumulator's place among them, or -1
  int value;   // that it reads, or -1
  int result;  // that it writes, or -1
  int below[stream_axes], above[stream_axes];
  Edge edges[stream_axes];
};

// Where a call's range lies in the chain's: these, each with one word per axis, from `place_word`.
enum : int { place_origin, place_extent, place_low, place_high, place_parts };

struct StageShape {
  int lag;
  bool barrier;  // it reads rows that other warps have made in the same tick
  bool partial;  // it leaves a part of the range as it was
  int place_word;
};

// ---- How a pass is called ----

struct Span {
  int low, high;
};

// One axis of a chain's tiles.
struct Tiling {
  int extent;
  Span own;       // what this worker stores
  Span readable;  // its shard and halo
  Span calm;      // where no edge, nor the end of a call's range, is within reach
  int pitch;      // what each tile stores
  int margin;     // at a tile's start, whose results are not valid
  int tiles;
};

enum class FaultKind : int { none, offset, index, footprint, axis, assertion, division, trap };

// The first thing that went wrong. Whoever changes `kind` from none fills in the rest.
struct Fault {
  FaultKind kind;
  int call;
  int parameter;
  int line;
  Word tag;  // Header::tag of the pass
  int axes;  // of the next two, for a bad index
  Int index[max_axes];
  Int extent[max_axes];
  Int point[max_axes];
  char text[136];
};

// In a GPU's memory, and 0 between passes unless one has faulted.
struct Signals {
  unsigned arrivals;  // counts the blocks that are done
  unsigned has_faulted;
};

struct Header {
  // The points to visit are first + step * (0 ... count - 1), in a range of `extent`.
  Int first[max_axes];
  Int count[max_axes];
  Int step[max_axes];
  Int extent[max_axes];
  // With a Group, those are the groups' first points, and the last groups are cut short here.
  Int stop[max_axes];

  // GPU: a block is 2^thread_bits threads wide on each axis, and there are `tiles` of them.
  int thread_bits[max_axes];
  unsigned tiles[max_axes];
  unsigned tile_count;
  bool packed;  // GPU: every array may be reached 16 bytes at a time
  Tiling tiling[stream_axes];
  bool echoes;        // another worker does the same points, and it alone scatters
  bool silent;        // it does not print
  int part, parts;    // CPU: this thread's share of the box, or a routine's task
  int phase;          // of a routine
  bool heeds_faults;  // GPU: it does nothing if an earlier pass has faulted
  Fault* fault;
  Word tag;
  // A pass writes one partial result per thread (CPU) or block (GPU) here. A fold merges
  // `partial_count` of them, and `earlier` unless it is null, into `merged` or, if that is null,
  // into the accumulators' arrays.
  char* partials;
  char* earlier;
  char* merged;
  int partial_count;
  Signals* signals;
  // A Scatter that posts: for each thread (CPU) or block (GPU) and each owner, its next place in
  // the outbox. With no outbox, they only count.
  char* cursors;
  char* outbox;

  // CPU: leaves the pass after a fault.
  void (*abandon)();
  // CPU: calls body(state, member) for each member of a group, as fibers that switch at barrier().
  void (*run_fibers)(int members, void* state, void (*body)(void*, int));
  void (*barrier)();
};

template <int Words>
struct Arguments {
  Header header;
  Word words[Words];
};

}  // namespace gridloom::abi
