// Moves elements between the shards and the world outside: the client, or a file.
#pragma once

#include "server/worker/holdings.h"

namespace gridloomd {

// Collective. `host` is worker 0's end of the run.
void apply(const Stream& stream, Site& site, Holdings& holdings, std::span<char> host);

// A slice may end between pieces, of which all workers count as many.
Int pieces_of(const FileAccess& access, const Shard& shard);
// Needs no other worker. Throws if this one cannot do its part.
// Returns the bytes that it has moved.
Int apply(const FileAccess& access, Int piece, Site& site, Holdings& holdings);

}  // namespace gridloomd
