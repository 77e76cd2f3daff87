#include "secrets.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "edgert/error.h"
#include "edgert/process.h"
#include "inputs.h"
#include "text.h"

namespace edgert::runner {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

bool is_made_of(const std::string& word, std::string_view characters) {
  return !word.empty() && lowered(word).find_first_not_of(characters) == std::string::npos;
}

bool names_a_file(const std::string& name) {
  struct stat status{};
  return lstat(name.c_str(), &status) == 0;
}

// Whether one of `firsts` comes somewhere before one of `seconds`.
bool comes_before(std::string_view whole, std::string_view firsts, std::string_view seconds) {
  return whole.find_first_of(seconds, whole.find_first_of(firsts)) != std::string_view::npos;
}

}  // namespace

std::optional<Address> Address::find(const std::string& source) {
  const std::size_t end = source.find("://");
  if (end == std::string::npos) return std::nullopt;
  Address address;
  address.scheme_ = lowered(stripped(source.substr(0, end)));
  address.rest_ = stripped(source.substr(end + 3));
  const bool has_scheme = is_made_of(address.scheme_, text(kLetters, kDigits, "+.-")) &&
                          is_made_of(address.scheme_.substr(0, 1), kLetters);
  return has_scheme ? std::optional(address) : std::nullopt;
}

std::optional<Address> Address::resolve(const std::string& source) {
  std::string place;
  std::optional<Address> address;
  if (begins(source, "env:") && is_made_of(source.substr(4), text(kLetters, kDigits, "_")) &&
      !names_a_file(source)) {
    place = "the environment variable " + source.substr(4);
    const char* value = std::getenv(source.c_str() + 4);
    if (value == nullptr) throw InvalidInput(place + " is not set; set it to the camera's address");
    address = find(value);
  } else if (begins(source, "@") && !names_a_file(source)) {
    place = "the file " + source.substr(1);
    address = find(read_text(file_of(source), "address file"));
  } else {
    return find(source);
  }
  if (!address) throw InvalidInput(place + " must hold one address, such as rtsp://HOST/PATH");
  return address;
}

std::filesystem::path Address::file_of(const std::string& source) {
  if (!begins(source, "@") || names_a_file(source)) return source;
  // A shell leaves ~ after @ alone.
  return begins(source, "@~/") ? environment("HOME") + source.substr(2) : source.substr(1);
}

void Address::check() const {
  if (const std::string why = fault(); !why.empty())
    throw InvalidInput(text("the ", scheme_, ":// address ", why));
}

std::string Address::shown() const {
  // In a faulty one, there is no telling which part is the password.
  return text(scheme_, "://", fault().empty() ? host_and_port() : "...");
}

std::string Address::host_and_port() const {
  const std::string after_login = rest_.substr(rest_.rfind('@') + 1);
  std::string both = after_login.substr(0, after_login.find_first_of("/?#"));
  const bool is_ipv6 = begins(both, "[");
  const std::size_t colon = both.find(':', is_ipv6 ? both.find(']') : 0);
  const std::string port = colon == std::string::npos ? "" : both.substr(colon + 1);
  const int number = is_made_of(port, kDigits) ? to_number<int>(port).value_or(0) : 0;
  const bool is_host =
      is_made_of(both.substr(0, colon), text(kLetters, kDigits, "_.-", is_ipv6 ? "[]:%" : "")) &&
      is_ipv6 == holds(both, "]");
  return is_host && (port.empty() || (number > 0 && number < 65536)) ? both : "";
}

std::string Address::fault() const {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  if (std::any_of(rest_.begin(), rest_.end(), is_control))
    return "holds a line break or another character that cannot be printed";
  if (comes_before(rest_, "/?#", "@")) {
    return "can be read in two ways: in a password write / as %2F, ? as %3F and # as %23, "
           "and after the host write @ as %40";
  }
  if (!host_and_port().empty()) return "";
  return text("must have the form ", scheme_, "://[USER:PASSWORD@]HOST[:PORT]/PATH");
}

bool may_hold_password(const std::string& name) {
  const std::string start = stripped(name.substr(0, name.find('/')));
  const bool is_ipv4 =
      is_made_of(start, text(kDigits, ".")) && std::count(start.begin(), start.end(), '.') == 3;
  const bool has_path = holds(name, "/");
  bool may = comes_before(name, ":", "@") || comes_before(name, "?&", "=") || holds(name, ":/") ||
             (has_path && (is_ipv4 || holds(start, ":")));
  const std::string words = lowered(name);
  for (const char* key : {"pass", "pwd", "token", "secret"})
    may = may || (has_path && words.find('=', words.find(key)) != std::string::npos);
  return may && !names_a_file(name);
}

std::string without_secrets(std::string message, const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    std::string given = begins(argument, "--") ? argument.substr(argument.find('=') + 1) : argument;
    if (begins(given, "@")) given.erase(0, 1);
    const std::optional<Address> address = Address::find(given);
    if (!address && !may_hold_password(given)) continue;
    const std::string safe = address ? address->shown() : "[a name that may hold a password]";
    for (std::size_t at = 0; (at = message.find(given, at)) != std::string::npos; at += safe.size())
      message.replace(at, given.size(), safe);
  }
  return message;
}

}  // namespace edgert::runner
