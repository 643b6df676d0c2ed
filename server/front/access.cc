#include "server/front/access.h"

#include <grpcpp/security/server_credentials.h>
#include <openssl/crypto.h>

#include <boost/algorithm/string.hpp>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <fstream>

#include "gridloom/v1/gridloom.pb.h"
#include "server/core/error.h"
#include "server/core/file.h"
#include "server/core/text.h"

namespace gridloomd {
namespace {

namespace ip = boost::asio::ip;

constexpr std::size_t least_token_length = 16, most_token_length = 1024,
                      most_secret_bytes = 1 << 20;

class TokenCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(const std::string& token) : wanted_("Bearer " + token) {}

  bool IsBlocking() const override { return false; }
  grpc::Status Process(const InputMetadata& given, grpc::AuthContext*, OutputMetadata*,
                       OutputMetadata*) override {
    const auto path = given.find(":path"), found = given.find("authorization");
    if (path != given.end() && path->second.starts_with("/grpc.health.v1.Health/"))
      return grpc::Status::OK;
    if (found != given.end() && found->second.size() == wanted_.size() &&
        CRYPTO_memcmp(found->second.data(), wanted_.data(), wanted_.size()) == 0)
      return grpc::Status::OK;
    return {grpc::UNAUTHENTICATED,
            "the token is missing or wrong; use the service's current connection.json"};
  }

 private:
  std::string wanted_;
};

// It may be a pipe.
std::string read_secret(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse_errno("cannot open " + path.string());
  std::string text(most_secret_bytes, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  return text;
}

std::string read_token(const std::filesystem::path& file) {
  std::string token = read_secret(file);
  drop_byte_order_mark(token);
  boost::trim(token);
  if (token.size() < least_token_length || token.size() > most_token_length ||
      !boost::all(token, boost::is_from_range('!', '~'))) {
    refuse(ErrorKind::invalid, "the token in {} must be {} to {} ASCII characters, without spaces",
           file.string(), least_token_length, most_token_length);
  }
  return token;
}

bool is_socket(const std::string& listen) { return listen.starts_with("unix:/"); }
std::string host_of(const std::string& listen) { return listen.substr(0, listen.rfind(':')); }

std::optional<ip::address> as_address(const std::string& host) {
  boost::system::error_code error;
  const ip::address address =
      ip::make_address(boost::trim_copy_if(host, boost::is_any_of("[]")), error);
  return error ? std::nullopt : std::optional(address);
}

// gRPC's local credentials take no other loopback address.
bool is_local(const std::string& listen) {
  const std::string host = host_of(listen);
  const std::optional<ip::address> address = as_address(host);
  return is_socket(listen) || host == "localhost" || address == ip::address_v4::loopback() ||
         address == ip::address_v6::loopback();
}

}  // namespace

Gate::Gate(const AccessOptions& options)
    : listen_(options.listen),
      advertised_(options.advertised),
      token_(options.token_file.empty() ? random_hex(64) : read_token(options.token_file)) {
  const std::string host = host_of(listen_);
  if (!is_socket(listen_) && (host.empty() || host == listen_ || listen_.starts_with("unix:"))) {
    refuse(ErrorKind::invalid,
           "--listen takes HOST:PORT, such as 0.0.0.0:5000, or unix:/PATH, not '{}'", listen_);
  }
  if (!options.certificate.empty()) {
    identity_ = Identity{read_secret(options.certificate), read_secret(options.key)};
  } else if (!is_local(listen_)) {
    identity_ = generate_identity();
  } else {
    return;
  }
  server_name_ = checked_name_of(*identity_);
  trusted_ = certificates_in(options.authority.empty() ? identity_->certificate
                                                       : read_secret(options.authority));
  if (trusted_.empty()) refuse(ErrorKind::invalid, "--tls-ca holds no certificate in PEM");
  if (!is_vouched_for(identity_->certificate, trusted_)) {
    refuse(ErrorKind::invalid,
           "clients could not verify --tls-cert; name the authority's certificate with --tls-ca");
  }
}

std::shared_ptr<grpc::ServerCredentials> Gate::credentials() const {
  std::shared_ptr<grpc::ServerCredentials> credentials;
  if (identity_) {
    grpc::SslServerCredentialsOptions tls;
    tls.pem_key_cert_pairs.push_back({identity_->key, identity_->certificate});
    credentials = grpc::SslServerCredentials(tls);
  } else {
    // These send plain text, but unlike the insecure ones they take a check of metadata.
    credentials = grpc::experimental::LocalServerCredentials(is_socket(listen_) ? UDS : LOCAL_TCP);
  }
  credentials->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(token_));
  return credentials;
}

gridloom::v1::Connection Gate::connection(int port) const {
  std::string host = host_of(listen_);
  if (const auto address = as_address(host); address && address->is_unspecified())
    host = ip::host_name();
  gridloom::v1::Connection connection;
  connection.set_address(is_socket(listen_) ? listen_ : fmt::format("{}:{}", host, port));
  if (!advertised_.empty()) connection.set_address(advertised_);
  connection.set_token(token_);
  connection.set_certificate(trusted_);
  connection.set_name(server_name_);
  return connection;
}

}  // namespace gridloomd
