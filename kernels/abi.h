// The plain data that passes between the daemon and compiled kernels.
// Both sides include this file, so it includes nothing.
#pragma once

namespace gridloom::abi {

using Word = unsigned long long;
using Int = long long;

inline constexpr int max_axes = 6;
inline constexpr int max_parameters = 64;
inline constexpr int max_record_fields = 64;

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

enum class Role : int { unsupported, value, update, out, index, near, accumulator };

struct Parameter {
  Role role;
  Scalar scalar;
  int size;
  int axes;  // of Index and Near
  int radius[max_axes];
  int state_size;   // of an accumulator's partial result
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

// An array's stride along the innermost loop, where the compiler can use it.
enum class Stride : unsigned char { unit, zero, other };

// What a point's own element holds before the first call.
enum class Start : unsigned char { none, load, zero };

struct Loops {
  int axes;
  int order[max_axes];  // the range's axes, outermost loop first
  bool stepped;         // whether Header::step may differ from 1
  int march;            // GPU: the axis along which a thread takes several points
  int unroll;           // GPU: how many
};

// An array takes these words of a pass's arguments, from its field's first.
inline constexpr int read_word = 0;    // the address of position 0, to read
inline constexpr int write_word = 1;   // and to write
inline constexpr int stride_word = 2;  // one per axis, in bytes; then Near's constant
inline constexpr int scalar_words = 2;

// Each accumulator's state starts at a multiple of this within a partial result.
inline constexpr int state_alignment = 16;
inline constexpr int threads_per_block = 256;

// ---- How a pass is called ----

enum class FaultKind : int { none, offset, axis, assertion, division, trap };

// The first thing that went wrong. Whoever changes `kind` from none fills in the rest.
struct Fault {
  FaultKind kind;
  int call;
  int parameter;
  int line;
  Word tag;  // Header::tag of the pass
  Int index[max_axes];
  Int point[max_axes];
  char text[136];
};

struct Header {
  // The points to visit are first + step * (0 ... count - 1), in a range of `extent`.
  Int first[max_axes];
  Int count[max_axes];
  Int step[max_axes];
  Int extent[max_axes];
  // GPU: a block is 2^thread_bits threads wide on each axis, and there are `tiles` of them.
  int thread_bits[max_axes];
  unsigned tiles[max_axes];
  unsigned tile_count;
  bool silent;  // another worker does the same points, and it alone prints
  Fault* fault;
  Word tag;
  // A pass writes one partial result per thread (CPU) or block (GPU) here. A fold merges
  // `partial_count` of them into `merged` or, if that is null, into the accumulators' arrays.
  char* partials;
  char* merged;
  int partial_count;
  // CPU: leaves the pass after a fault.
  void (*abandon)();
};

template <int Words>
struct Arguments {
  Header header;
  Word words[Words];
};

}  // namespace gridloom::abi
