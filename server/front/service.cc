#include "server/front/service.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "gridloom/v1/gridloom.grpc.pb.h"
#include "server/front/conversation.h"
#include "server/front/listeners.h"
#include "server/jobs/rehearsal.h"
#include "server/jobs/scheduler.h"
#include "server/wire/status.h"

namespace gridloomd {
namespace {

using grpc::ServerContext;

constexpr int max_request_bytes = 16 << 20;

grpc::Status answer(const std::function<void()>& action) {
  try {
    action();
    return grpc::Status::OK;
  } catch (const Error& error) {
    v1::Error wire;
    to_wire(error.failure, wire);
    return {grpc::INVALID_ARGUMENT, wire.message()};
  }
}

class Handlers final : public v1::Gridloom::Service {
 public:
  Handlers(Cluster& cluster, Scheduler& scheduler, std::filesystem::path state_directory,
           std::function<void()> request_shutdown)
      : cluster_(cluster),
        scheduler_(scheduler),
        state_directory_(std::move(state_directory)),
        request_shutdown_(std::move(request_shutdown)) {}

  grpc::Status Session(ServerContext* context,
                       grpc::ServerReaderWriter<v1::Reply, v1::Request>* stream) override {
    return with_replies(*stream, [&](const Send& send) {
      const SessionId id = cluster_.new_session();
      Conversation* told = nullptr;
      gridloomd::Session session(
          cluster_, {id,
                     fmt::format("connection {}", std::uint64_t(id)),
                     cluster_.target(),
                     cluster_.ledger(),
                     {.client_is_gone = [&] { return context->IsCancelled(); },
                      .progress = [&](Int step, Int count) { told->tell_progress(step, count); }}});
      const std::shared_ptr<void> listed = list(id, session);
      v1::Reply hello;
      hello.set_session(std::uint64_t(id));
      send(hello);
      Conversation conversation(session, send);
      told = &conversation;
      for (v1::Request request; stream->Read(&request); request.Clear())
        conversation.take(std::move(request));
    });
  }

  grpc::Status Submit(ServerContext* context, const v1::Submission* submission,
                      v1::JobInfo* info) override {
    try {
      *info = scheduler_.submit(*submission, [&] { return context->IsCancelled(); });
    } catch (const Error& error) {
      to_wire(error.failure, *info->mutable_error());
    }
    return grpc::Status::OK;
  }

  grpc::Status Watch(ServerContext* context, const v1::WatchRequest* request,
                     grpc::ServerWriter<v1::Reply>* stream) override {
    return with_replies(*stream, [&](const Send& send) {
      scheduler_.watch(*request, send, [&] { return context->IsCancelled(); });
    });
  }

  grpc::Status Jobs(ServerContext*, const v1::Empty*, v1::JobList* jobs) override {
    return answer([&] { *jobs = scheduler_.list(); });
  }

  grpc::Status Explain(ServerContext*, const v1::ExplainRequest* request,
                       v1::Explanation* explanation) override {
    *explanation = explain(cluster_, *request);
    return grpc::Status::OK;
  }

  grpc::Status Cancel(ServerContext*, const v1::CancelRequest* request, v1::Empty*) override {
    if (!request->job().empty()) return answer([&] { scheduler_.cancel(request->job()); });
    const std::lock_guard lock(mutex_);
    if (const auto found = sessions_.find(SessionId{request->session()}); found != sessions_.end())
      found->second->cancel(request->steps() == 0 ? UINT64_MAX : request->steps());
    return grpc::Status::OK;
  }

  grpc::Status Status(ServerContext*, const v1::Empty*, v1::ServiceStatus* status) override {
    *status = status_of(cluster_);
    status->set_sessions(sessions());
    return grpc::Status::OK;
  }

  grpc::Status Diagnose(ServerContext*, const v1::Empty*, v1::Diagnosis* diagnosis) override {
    return answer([&] { *diagnosis = diagnosis_of(cluster_, state_directory_); });
  }

  grpc::Status Shutdown(ServerContext*, const v1::Empty*, v1::Empty*) override {
    request_shutdown_();
    return grpc::Status::OK;
  }

  int sessions() {
    const std::lock_guard lock(mutex_);
    return static_cast<int>(sessions_.size());
  }

 private:
  grpc::Status with_replies(auto& stream, const std::function<void(const Send&)>& body) {
    return answer([&] {
      const Send send = listeners_.add([&](v1::Reply& reply) { stream.Write(reply); });
      try {
        body(send);
      } catch (const Error& error) {
        v1::Reply last;
        to_wire(error.failure, *last.mutable_error());
        send(last);
      }
    });
  }

  std::shared_ptr<void> list(SessionId id, gridloomd::Session& session) {
    const std::lock_guard lock(mutex_);
    sessions_.emplace(id, &session);
    return {nullptr, [this, id](void*) {
              const std::lock_guard again(mutex_);
              sessions_.erase(id);
            }};
  }

  Cluster& cluster_;
  Scheduler& scheduler_;
  std::filesystem::path state_directory_;
  Listeners listeners_;
  std::function<void()> request_shutdown_;

  std::mutex mutex_;
  std::map<SessionId, gridloomd::Session*> sessions_;
};

}  // namespace

struct Service::Running {
  Handlers handlers;
  std::unique_ptr<grpc::Server> server;
};

Service::Service(Cluster& cluster, Scheduler& scheduler, const Gate& gate,
                 const std::filesystem::path& state_directory,
                 std::function<void()> request_shutdown)
    : running_(new Running{{cluster, scheduler, state_directory, std::move(request_shutdown)},
                           nullptr}) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;

  builder.AddListeningPort(gate.listen(), gate.credentials(), &port_);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients ping, to tell a frozen service from a busy one.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 1000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.SetMaxReceiveMessageSize(max_request_bytes);
  builder.RegisterService(&running_->handlers);
  running_->server = builder.BuildAndStart();
  if (!running_->server || port_ == 0)
    refuse(ErrorKind::invalid, "cannot listen on {}", gate.listen());
}

int Service::sessions() const { return running_->handlers.sessions(); }

Service::~Service() {
  // The moment lets the answer to Shutdown leave.
  running_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(20));
}

}  // namespace gridloomd
