// URLs, any part of which but the scheme, the host and the port may be a secret.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace edgert::runner {

class Address {
 public:
  static std::optional<Address> find(const std::string& source);
  // As find(), but also for env:NAME and @FILE, unless a file has that very name.
  static std::optional<Address> resolve(const std::string& source);
  // The file that resolve() reads, or else `source` itself.
  static std::filesystem::path file_of(const std::string& source);

  // Throws InvalidInput, without repeating any of it.
  void check() const;
  const std::string& scheme() const { return scheme_; }
  std::string shown() const;
  std::string revealed() const { return scheme_ + "://" + rest_; }

 private:
  std::string host_and_port() const;  // Empty if they are malformed.
  std::string fault() const;

  std::string scheme_;
  std::string rest_;
};

// Whether `name` is no file but may be a URL, even a mistyped one, and must not be repeated.
bool may_hold_password(const std::string& name);

// For a URL that was given where a path or a number belongs, and is quoted back.
std::string without_secrets(std::string message, const std::vector<std::string>& arguments);

}  // namespace edgert::runner
