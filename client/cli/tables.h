// The service's answers, for people.
#pragma once

#include <gridloom/v1/gridloom.pb.h>

#include <string>

namespace gridloom::cli {

// "1 rank" or "2 ranks"
std::string counted(std::int64_t count, std::string_view noun);

std::string status_text(const v1::ServiceStatus& status, const std::string& address);
std::string explanation_text(const v1::Explanation& explanation);
std::string diagnosis_text(const v1::Diagnosis& diagnosis);
std::string costs_text(const v1::Costs& costs);
std::string jobs_text(const v1::JobList& list);
std::string catalogue_text(const v1::Catalogue& catalogue);
// The reply to a `locate` step.
std::string location_text(const v1::Reply& reply);

}  // namespace gridloom::cli
