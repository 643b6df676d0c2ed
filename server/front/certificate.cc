#include "server/front/certificate.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <memory>

#include "server/core/error.h"

namespace gridloomd {
namespace {

constexpr long day = 24L * 60 * 60;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> reading(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

// Or OpenSSL would ask at the terminal.
int no_password(char*, int, int, void*) { return -1; }

Owned<X509> next_certificate(BIO* from) {
  return {PEM_read_bio_X509(from, nullptr, no_password, nullptr), X509_free};
}

std::string written(auto write) {
  const Owned<BIO> buffer(BIO_new(BIO_s_mem()), BIO_free_all);
  invariant(write(buffer.get()) == 1, "OpenSSL cannot write PEM");
  char* data = nullptr;
  const long size = BIO_get_mem_data(buffer.get(), &data);
  return {data, data + size};
}

}  // namespace

Identity generate_identity() {
  const Owned<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Owned<X509> owned(X509_new(), X509_free);
  const Owned<X509_EXTENSION> host(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "DNS:gridloom"),
      X509_EXTENSION_free);
  invariant(key && owned && host, "OpenSSL cannot make a key");
  X509* const certificate = owned.get();
  X509_NAME* const name = X509_get_subject_name(certificate);
  // It is valid from yesterday, because a client's clock may be behind.
  const bool is_made =
      X509_set_version(certificate, X509_VERSION_3) &&
      ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -day) &&
      X509_gmtime_adj(X509_getm_notAfter(certificate), 3650 * day) &&
      X509_NAME_add_entry_by_NID(name, NID_commonName, MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>("gridloom"), -1, -1, 0) &&
      X509_set_issuer_name(certificate, name) && X509_add_ext(certificate, host.get(), -1) &&
      X509_set_pubkey(certificate, key.get()) && X509_sign(certificate, key.get(), EVP_sha256());
  invariant(is_made, "OpenSSL cannot make a certificate");
  return {written([&](BIO* to) { return PEM_write_bio_X509(to, certificate); }),
          written([&](BIO* to) {
            return PEM_write_bio_PrivateKey(to, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

bool is_vouched_for(const std::string& chain, const std::string& trusted) {
  const auto all = [](const std::string& text) {
    Owned<STACK_OF(X509)> stack(sk_X509_new_null(),
                                [](STACK_OF(X509) * each) { sk_X509_pop_free(each, X509_free); });
    const Owned<BIO> from = reading(text);
    while (Owned<X509> next = next_certificate(from.get()))
      sk_X509_push(stack.get(), next.release());
    return stack;
  };
  const auto shown = all(chain), roots = all(trusted);
  const Owned<X509_STORE_CTX> context(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  X509_STORE_CTX_init(context.get(), nullptr, sk_X509_value(shown.get(), 0), shown.get());
  X509_STORE_CTX_set0_trusted_stack(context.get(), roots.get());
  return X509_verify_cert(context.get()) == 1;
}

std::string certificates_in(const std::string& text) {
  std::string found;
  const Owned<BIO> from = reading(text);
  while (const Owned<X509> certificate = next_certificate(from.get()))
    found += written([&](BIO* to) { return PEM_write_bio_X509(to, certificate.get()); });
  return found;
}

std::string checked_name_of(const Identity& identity) {
  const Owned<X509> certificate = next_certificate(reading(identity.certificate).get());
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(reading(identity.key).get(), nullptr, no_password, nullptr),
      EVP_PKEY_free);
  if (!certificate) refuse(ErrorKind::invalid, "--tls-cert holds no certificate in PEM");
  if (!key) refuse(ErrorKind::invalid, "--tls-key holds no key in PEM, or one with a password");
  if (X509_check_private_key(certificate.get(), key.get()) != 1)
    refuse(ErrorKind::invalid, "--tls-key is not the key of --tls-cert");
  if (X509_cmp_current_time(X509_get0_notBefore(certificate.get())) > 0 ||
      X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0)
    refuse(ErrorKind::invalid, "--tls-cert has expired, or is not valid yet");

  const Owned<GENERAL_NAMES> names(static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(
                                       certificate.get(), NID_subject_alt_name, nullptr, nullptr)),
                                   GENERAL_NAMES_free);
  std::array<char, 256> text{};
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME& name = *sk_GENERAL_NAME_value(names.get(), i);
    if (name.type == GEN_DNS) {
      const std::string host(name.d.dNSName->data, name.d.dNSName->data + name.d.dNSName->length);
      return host.starts_with('*') ? "gridloom" + host.substr(1) : host;
    }
    if (name.type == GEN_IPADD && (name.d.ip->length == 4 || name.d.ip->length == 16)) {
      const bool is_short = name.d.ip->length == 4;
      inet_ntop(is_short ? AF_INET : AF_INET6, name.d.ip->data, text.data(), text.size());
      return is_short ? text.data() : fmt::format("[{}]", text.data());
    }
  }
  if (X509_NAME_get_text_by_NID(X509_get_subject_name(certificate.get()), NID_commonName,
                                text.data(), text.size()) <= 0)
    refuse(ErrorKind::invalid, "--tls-cert names no host");
  return text.data();
}

}  // namespace gridloomd
