#include "server/transport/side_channel.h"

#include <mpi.h>

namespace gridloomd {

struct SideChannel::Handle {
  MPI_Comm all = MPI_COMM_NULL;
};

SideChannel::SideChannel(const World&) : handle_(std::make_unique<Handle>()) {
  MPI_Comm_dup(MPI_COMM_WORLD, &handle_->all);
}

SideChannel::~SideChannel() { MPI_Comm_free(&handle_->all); }

void SideChannel::send(int rank, int kind, std::string_view text) {
  std::vector<MPI_Request> request(1);
  MPI_Isend(text.data(), int(text.size()), MPI_BYTE, rank, kind, handle_->all, request.data());
  MPI_Request_free(request.data());
}

std::optional<SideChannel::Note> SideChannel::receive() {
  int found = 0, size = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  // A probe looks first and takes in new messages after, so it takes two to be sure.
  for (int i = 0; i < 2 && found == 0; ++i)
    MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, handle_->all, &found, &message, &status);
  if (found == 0) return std::nullopt;
  MPI_Get_count(&status, MPI_BYTE, &size);
  Note note{status.MPI_SOURCE, status.MPI_TAG, std::string(size, '\0')};
  MPI_Mrecv(note.text.data(), size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  return note;
}

}  // namespace gridloomd
