// Who may reach the service, and how: its address, its token, and TLS.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "server/front/certificate.h"

namespace grpc {
class ServerCredentials;
}
namespace gridloom::v1 {
class Connection;
}

namespace gridloomd {

struct AccessOptions {
  std::string listen = "127.0.0.1:0";
  std::string advertised;  // the address that clients are given, unless it is empty
  std::filesystem::path token_file, certificate, key, authority;
};

class Gate {
 public:
  // Reads the user's token and certificate, or makes new ones.
  explicit Gate(const AccessOptions& options);

  const std::string& listen() const { return listen_; }
  // They let no call but health through without the token.
  std::shared_ptr<grpc::ServerCredentials> credentials() const;
  // What a client needs, once the port is known.
  gridloom::v1::Connection connection(int port) const;

 private:
  std::string listen_, advertised_, token_;
  std::optional<Identity> identity_;
  std::string trusted_, server_name_;
};

}  // namespace gridloomd
