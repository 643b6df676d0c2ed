// X.509 certificates and their keys, in PEM.
#pragma once

#include <string>

namespace gridloomd {

struct Identity {
  std::string certificate, key;
};

// A new key, and a certificate that it signs itself.
Identity generate_identity();

// Whether a client that trusts these alone accepts the chain's first certificate.
bool is_vouched_for(const std::string& chain, const std::string& trusted);

// Only the certificates of a text, which may also hold a key.
std::string certificates_in(const std::string& text);

// A host name or address that the certificate is for.
// Refuses what is no certificate, one that is not valid now, and a key that does not belong to it.
std::string checked_name_of(const Identity& identity);

}  // namespace gridloomd
